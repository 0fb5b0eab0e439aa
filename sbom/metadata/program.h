/* The sections and segments of an ELF file, of either width and byte order. */
#pragma once

#include "oci/tree/content.h"

/* Start it as `AUTO(program) program = { 0 };`. */
struct program {
	struct str bytes; /* empty if the file is not ELF */
	bool is_64_bit, is_big_endian;
	void *mapping;
	size_t mapping_size;
};

/* False for a small file that is neither executable nor a library. */
bool may_be_program(const struct tree_entry *file);
/* Leaves @program empty for such a file, without a look. */
MUST_CHECK bool program_open(struct program *program, const struct store *store,
			     const struct tree_entry *file, struct error *err);
void program_release(struct program *program);

/* Each gives a slice of its bytes, which is empty if there is no such thing. */
struct str program_section(const struct program *program, const char *name);
/* From @mark to the end of the writable segment that holds it. */
struct str program_search_data(const struct program *program, struct str mark);
/* From a virtual address to the end of its segment. */
struct str program_at(const struct program *program, uint64_t address);

/* The number at @offset of @bytes, in the program's byte order; zero if it lies outside. */
uint64_t program_number(const struct program *program, struct str bytes, uint64_t offset,
			size_t size);
