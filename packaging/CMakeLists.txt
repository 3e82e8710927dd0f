# What an install holds besides the programs and the library, and the .deb.

# For projects that fetch the source. What links the library needs its worker built too.
add_library(heddle-with-worker INTERFACE)
target_link_libraries(heddle-with-worker INTERFACE heddle)
add_dependencies(heddle-with-worker heddle-worker)
add_library(Heddle::heddle ALIAS heddle-with-worker)

include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_BINARY_DIR})
get_target_property(HEDDLE_SOVERSION heddle SOVERSION)
configure_file(HeddleConfig.cmake.in HeddleConfig.cmake @ONLY)
configure_file(heddle.pc.in heddle.pc @ONLY)
write_basic_package_version_file(${here}/HeddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${here}/HeddleConfig.cmake ${here}/HeddleConfigVersion.cmake
        DESTINATION lib/cmake/Heddle)
install(FILES ${here}/heddle.pc DESTINATION lib/pkgconfig)

# Written from the programs' own help while installing, so they cannot fall behind it.
find_package(Python3 REQUIRED)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python3_EXECUTABLE}]]
              [[${CMAKE_CURRENT_SOURCE_DIR}/manual.py]] [[$<TARGET_FILE_DIR:heddle-program>]]
              \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share\")")

install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/heddle
        PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/heddle OPTIONAL)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME heddle)
  set(CPACK_PACKAGE_CONTACT "The Heddle developers")
  set(CPACK_PACKAGE_DESCRIPTION
      "A REPL, a language server and a C library that check, transform, compile
and run kernels, on a GPU or lane for lane on the CPU.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libvulkan1, openssh-client")
  # xz would take minutes over the library.
  set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
  include(CPack)
endif()
