#include "builder/inputs/step/git_index.h"

#include "base/digest.h"

#include <endian.h>

#define HEADER_SIZE 12
#define CHECKSUM_SIZE 20

/* Offsets in an entry. */
#define MODE 24
#define OWNER 28
#define SIZE 36
#define FLAGS 60
#define NAME 62
#define FLAG_EXTENDED 0x40

static uint32_t number_at(const char *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return be32toh(number);
}

bool git_index_reset(struct arena *arena, struct str index, struct str *out)
{
	if (index.len < HEADER_SIZE + CHECKSUM_SIZE || memcmp(index.ptr, "DIRC", 4) != 0 ||
	    (number_at(index.ptr + 4) != 2 && number_at(index.ptr + 4) != 3))
		return false;
	char *bytes = arena_copy(arena, index.ptr, index.len);
	size_t end = index.len - CHECKSUM_SIZE, at = HEADER_SIZE;
	AUTO(hasher) checksum = { .kind = HASH_SHA1 };

	/* Which also turns down a repository of SHA-256 ids, whose entries are longer. */
	hasher_update(&checksum, bytes, end);
	if (memcmp(hasher_finish_raw(arena, &checksum).ptr, bytes + end, CHECKSUM_SIZE) != 0)
		return false;
	for (uint32_t left = number_at(index.ptr + 8); left; left--) {
		if (at + NAME + 2 > end)
			return false;
		size_t name = NAME + (bytes[at + FLAGS] & FLAG_EXTENDED ? 2 : 0);

		memset(bytes + at, 0, MODE);
		memset(bytes + at + OWNER, 0, SIZE - OWNER);
		at += (name + strlen(bytes + at + name) + 8) & ~(size_t)7;
	}
	hasher_update(&checksum, bytes, end);
	memcpy(bytes + end, hasher_finish_raw(arena, &checksum).ptr, CHECKSUM_SIZE);
	*out = (struct str){ bytes, index.len };
	return true;
}
