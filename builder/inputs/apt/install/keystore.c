#include "builder/inputs/apt/install/keystore.h"

#include "base/digest.h"

#define SHA1_SIZE 20

static bool take_number(struct str *rest, size_t size, uint64_t *out)
{
	if (rest->len < size)
		return false;
	*out = 0;
	for (size_t i = 0; i < size; i++)
		*out = *out << 8 | (uint8_t)rest->ptr[i];
	*rest = str_skip(*rest, size);
	return true;
}

static bool skip_counted(struct str *rest, size_t length_size)
{
	uint64_t len;

	if (!take_number(rest, length_size, &len) || len > rest->len)
		return false;
	*rest = str_skip(*rest, len);
	return true;
}

/* The JKS format: a header, entries of tag, alias, date, type and certificate, then a checksum. */
bool keystore_set_dates(struct arena *arena, struct str keystore, int64_t seconds, struct str *out)
{
	static const char salt[] =
		"\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"; /* with the default password */
	char *copy = str_dup(arena, keystore);
	struct str rest = { copy, keystore.len };
	AUTO(hasher) checksum = { HASH_SHA1 };
	uint64_t header, count, tag, old_date;

	if (!take_number(&rest, 8, &header) || header != 0xfeedfeed00000002 ||
	    !take_number(&rest, 4, &count))
		return false;
	while (count--) {
		if (!take_number(&rest, 4, &tag) || tag != 2 || !skip_counted(&rest, 2))
			return false;
		char *date = copy + (rest.ptr - copy);

		if (!take_number(&rest, 8, &old_date) || !skip_counted(&rest, 2) ||
		    !skip_counted(&rest, 4))
			return false;
		for (int i = 0; i < 8; i++)
			date[i] = (char)((uint64_t)seconds * 1000 >> (56 - 8 * i));
	}
	if (rest.len != SHA1_SIZE)
		return false;
	hasher_update(&checksum, salt, sizeof(salt) - 1);
	hasher_update(&checksum, copy, keystore.len - SHA1_SIZE);
	memcpy(copy + keystore.len - SHA1_SIZE, hasher_finish_raw(arena, &checksum).ptr, SHA1_SIZE);
	*out = (struct str){ copy, keystore.len };
	return true;
}
