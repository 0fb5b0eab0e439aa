#include "builder/inputs/stated_hash.h"

#include "base/text/encoding.h"

bool stated_hash_check(const struct stated_hash *hash, const struct store *store,
		       const struct blob *file, struct error *err)
{
	AUTO(hasher) hasher = { .kind = hash->kind };
	AUTO(arena) scratch = { 0 };

	if (!hash->hex)
		return true;
	if (!store_stream(store, file, hasher_sink(&hasher), err))
		return false;

	const char *found = hex_encode(&scratch, hasher_finish_raw(&scratch, &hasher));

	return str_is_nocase(str_from(hash->hex), found) ||
	       fail(err, FAULT_REJECTED, "the %s is %s, not %s", hash->name, found, hash->hex);
}
