/* heddle-worker. The engine is in the library, so that it is linked and shipped only once. */

#include <heddle/heddle.h>

int main(int argc, char **argv) { return heddle_worker_main(argc, argv); }
