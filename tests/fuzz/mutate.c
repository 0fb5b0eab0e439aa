/*
 * libFuzzer's own mutations mostly break the syntax of JSON or TOML, and so never reach the code
 * that reads the values. Half of ours change one quoted string and leave the rest whole.
 */
#include "tests/fuzz/harness.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t len, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t len, size_t room, unsigned seed);

/* With its quotes. Empty if there is none. */
static struct str pick_string(struct str rest, unsigned *seed)
{
	struct str picked = { 0 }, inside, outside;

	for (int count = 1;
	     str_cut(rest, '"', &outside, &rest) && str_cut(rest, '"', &inside, &rest); count++)
		if (rand_r(seed) % count == 0)
			picked = (struct str){ inside.ptr - 1, inside.len + 2 };
	return picked;
}

static void put_replacement(struct buf *out, struct str string, unsigned *seed)
{
	static const char *const values[] = { "\"\"", "null", "true",	"-1", "1e99", "[]",
					      "[1]",  "[[]]", "[\"\"]", "{}", "[{}]" };
	uint8_t inside[512];
	size_t len = string.len - 2;

	if (len > sizeof(inside) || rand_r(seed) % 4 == 0) {
		buf_puts(out, values[rand_r(seed) % ARRAY_LEN(values)]);
		return;
	}
	memcpy(inside, string.ptr + 1, len);
	buf_putc(out, '"');
	buf_append(out, inside, LLVMFuzzerMutate(inside, len, sizeof(inside)));
	buf_putc(out, '"');
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t len, size_t room, unsigned seed)
{
	const struct str input = { (const char *)bytes, len };
	struct str string = rand_r(&seed) % 2 ? pick_string(input, &seed) : (struct str){ 0 };
	AUTO(buf) mutant = { 0 };

	if (!string.len)
		return LLVMFuzzerMutate(bytes, len, room);
	buf_append(&mutant, input.ptr, string.ptr - input.ptr);
	put_replacement(&mutant, string, &seed);
	buf_put_str(&mutant, str_skip(input, string.ptr + string.len - input.ptr));
	len = mutant.len < room ? mutant.len : room;
	memcpy(bytes, mutant.data, len);
	return len;
}
