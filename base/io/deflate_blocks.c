#include "base/io/deflate_blocks.h"

#include <endian.h>
#include <sys/param.h>

#define LONGEST_CODE 15
#define END_OF_BLOCK 256
#define LITERAL_SYMBOLS 288
#define DISTANCE_SYMBOLS 32

enum block_type {
	BLOCK_STORED,
	BLOCK_FIXED,
	BLOCK_DYNAMIC,
};

struct bits {
	struct str bytes;
	size_t at;
};

/* At least the next 57. Those past the end are zero. */
static uint64_t peek(const struct bits *bits)
{
	const size_t byte = bits->at / 8;
	uint64_t word = 0;

	if (byte + sizeof(word) <= bits->bytes.len)
		memcpy(&word, bits->bytes.ptr + byte, sizeof(word));
	else if (byte < bits->bytes.len)
		memcpy(&word, bits->bytes.ptr + byte, bits->bytes.len - byte);
	return le64toh(word) >> bits->at % 8;
}

static unsigned take(struct bits *bits, unsigned count)
{
	const unsigned value = peek(bits) & ((1U << count) - 1);

	bits->at += count;
	return value;
}

static bool has_run_out(const struct bits *bits)
{
	return bits->at > bits->bytes.len * 8;
}

/* A Huffman code, as one entry for each value of the next bits. */
struct code {
	uint32_t mask;
	uint8_t entries[1 << LONGEST_CODE];
};

typedef uint8_t entry_maker(unsigned symbol, unsigned length);

/* For a literal, length or distance, the entry is how many bits to skip, with these. */
#define SKIPPED_BITS 31
#define HAS_DISTANCE 32
#define ENDS_BLOCK 64

static uint8_t literal_entry(unsigned symbol, unsigned length)
{
	if (symbol <= END_OF_BLOCK)
		return length | (symbol == END_OF_BLOCK ? ENDS_BLOCK : 0);
	return (length + (symbol < 265 || symbol > 284 ? 0 : (symbol - 261) / 4)) | HAS_DISTANCE;
}

static uint8_t distance_entry(unsigned symbol, unsigned length)
{
	return length + (symbol < 4 ? 0 : symbol / 2 - 1);
}

static uint8_t code_length_entry(unsigned symbol, unsigned length)
{
	return symbol << 3 | length;
}

static unsigned reversed(unsigned word, unsigned length)
{
	unsigned result = 0;

	for (; length--; word >>= 1)
		result = result << 1 | (word & 1);
	return result;
}

static void make_code(struct code *code, const uint8_t *lengths, unsigned count,
		      entry_maker *entry_for)
{
	unsigned longest = 0, word = 0;

	for (unsigned symbol = 0; symbol < count; symbol++)
		longest = MAX(longest, lengths[symbol]);
	code->mask = (1U << longest) - 1;
	code->entries[0] = ENDS_BLOCK;
	for (unsigned length = 1, size = 1; length <= longest; length++, size *= 2, word *= 2) {
		memcpy(code->entries + size, code->entries, size);
		for (unsigned symbol = 0; symbol < count; symbol++)
			if (lengths[symbol] == length)
				code->entries[reversed(word++, length)] = entry_for(symbol, length);
	}
}

struct codes {
	struct code literals, distances;
};

static void make_fixed_codes(struct codes *out)
{
	uint8_t lengths[LITERAL_SYMBOLS];

	for (unsigned symbol = 0; symbol < LITERAL_SYMBOLS; symbol++)
		lengths[symbol] = symbol < 144 || symbol >= 280 ? 8 : symbol < 256 ? 9 : 7;
	make_code(&out->literals, lengths, LITERAL_SYMBOLS, literal_entry);
	memset(lengths, 5, DISTANCE_SYMBOLS);
	make_code(&out->distances, lengths, DISTANCE_SYMBOLS, distance_entry);
}

/* Section 3.2.7: the lengths are themselves coded, with three symbols for repeats. */
static void read_code_lengths(struct bits *bits, uint8_t *lengths, unsigned count)
{
	static const uint8_t order[] = { 16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
					 11, 4,	 12, 3, 13, 2, 14, 1, 15 };
	const unsigned stated = take(bits, 4) + 4;
	uint8_t own_lengths[ARRAY_LEN(order)] = { 0 }, length = 0;
	struct code code;

	for (unsigned i = 0; i < stated; i++)
		own_lengths[order[i]] = take(bits, 3);
	make_code(&code, own_lengths, ARRAY_LEN(order), code_length_entry);
	for (unsigned done = 0; done < count;) {
		const unsigned entry = code.entries[peek(bits) & code.mask], symbol = entry >> 3;
		unsigned times = 1;

		bits->at += entry & 7;
		if (symbol > LONGEST_CODE)
			times = symbol == 18 ? take(bits, 7) + 11 : take(bits, symbol - 14) + 3;
		if (symbol != 16)
			length = symbol <= LONGEST_CODE ? symbol : 0;
		for (; times && done < count; times--)
			lengths[done++] = length;
	}
}

static void read_dynamic_codes(struct bits *bits, struct codes *out)
{
	const unsigned literals = take(bits, 5) + END_OF_BLOCK + 1;
	const unsigned distances = take(bits, 5) + 1;
	uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = { 0 };

	read_code_lengths(bits, lengths, literals + distances);
	make_code(&out->literals, lengths, literals, literal_entry);
	make_code(&out->distances, lengths + literals, distances, distance_entry);
}

static size_t skip_symbols(struct bits bits, const struct codes *codes)
{
	const struct code *literals = &codes->literals, *distances = &codes->distances;

	for (unsigned entry = 0; !(entry & ENDS_BLOCK) && !has_run_out(&bits);) {
		const uint64_t next = peek(&bits);

		entry = literals->entries[next & literals->mask];
		const unsigned own = entry & SKIPPED_BITS;
		/* Looked up in any case, since no processor could predict a branch here. */
		const unsigned distance = distances->entries[next >> own & distances->mask];

		bits.at += own + (distance & (entry & HAS_DISTANCE ? SKIPPED_BITS : 0));
	}
	return bits.at;
}

static void skip_block(struct bits *bits, enum block_type type)
{
	struct codes codes;

	if (type == BLOCK_STORED) {
		bits->at = roundup(bits->at, 8);
		const size_t size = take(bits, 16);

		bits->at += 16 + size * 8;
		return;
	}
	if (type == BLOCK_FIXED)
		make_fixed_codes(&codes);
	else
		read_dynamic_codes(bits, &codes);
	bits->at = skip_symbols(*bits, &codes);
}

bool deflate_find_final_block(struct str stream, struct deflate_block *out)
{
	struct bits bits = { .bytes = stream };

	for (bool is_final = false; !is_final && !has_run_out(&bits);) {
		out->start = bits.at;
		is_final = take(&bits, 1);
		skip_block(&bits, take(&bits, 2));
		out->end = bits.at;
	}
	return !has_run_out(&bits);
}
