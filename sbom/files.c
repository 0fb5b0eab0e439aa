#include "sbom/files.h"

#include "base/text/encoding.h"
#include "oci/tree/content.h"

bool inventory_list_files(struct arena *arena, struct inventory *inventory,
			  const struct store *store, const struct entries *entries,
			  struct error *err)
{
	AUTO(hasher) hasher = { .kind = HASH_SHA1 };

	inventory->files = (struct entries){ 0 };
	inventory->file_sha1s = arena_array(arena, const char *, entries->len);
	vec_each (entry, entries) {
		if (!S_ISREG((*entry)->mode))
			continue;
		if (!content_stream(store, *entry, hasher_sink(&hasher), err))
			return fail_within(err, "%s", (*entry)->path);
		inventory->file_sha1s[inventory->files.len] =
			hex_encode(arena, hasher_finish_raw(arena, &hasher));
		vec_push(arena, &inventory->files, *entry);
	}
	return true;
}

struct file_shares inventory_share_files(struct arena *arena, const struct inventory *inventory)
{
	struct file_shares shares = { .owned = arena_array(arena, struct listed_files,
							   inventory->components.len) };
	struct map owners = inventory_owners(arena, inventory);

	for (size_t i = 0; i < inventory->files.len; i++) {
		const struct tree_entry *entry = inventory->files.items[i];
		const struct component *owner = inventory_owner(&owners, entry->origin);

		vec_push(arena,
			 owner ? &shares.owned[owner - inventory->components.items]
			       : &shares.unowned,
			 { .entry = entry, .sha1 = inventory->file_sha1s[i], .number = i + 1 });
	}
	return shares;
}
