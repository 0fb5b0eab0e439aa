/* Runs a target on the files that are named, without libFuzzer. */
#include "base/io/file.h"
#include "tests/fuzz/harness.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct str input;

		fprintf(stderr, "REPLAY %s\n", argv[i]);
		require(file_read(&arena, argv[i], MIB, &input, &err), &err);
		LLVMFuzzerTestOneInput((const uint8_t *)input.ptr, input.len);
	}
	return 0;
}
