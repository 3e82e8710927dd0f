# A project that uses Heddle: an installed one, or with HEDDLE_GIT_URL one that it fetches.
cmake_minimum_required(VERSION 3.25)
project(Consumer C)

if(HEDDLE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Heddle GIT_REPOSITORY ${HEDDLE_GIT_URL} GIT_TAG ${HEDDLE_GIT_TAG})
  FetchContent_MakeAvailable(Heddle)
else()
  find_package(Heddle 0.1 REQUIRED)
endif()

add_executable(run_main run_main.c)
target_link_libraries(run_main PRIVATE Heddle::heddle)
