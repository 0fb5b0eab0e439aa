/* Raw bytes as a .deb, a tar or zip, an ELF file, a Java key store and a cached listing. */
#include "builder/inputs/apt/install/deb.h"
#include "builder/inputs/apt/install/keystore.h"
#include "oci/tree/content.h"
#include "oci/tree/elf.h"
#include "oci/tree/listing.h"
#include "tests/fuzz/harness.h"

static void check_archive(struct arena *arena, const struct blob *file, struct error *err)
{
	const struct unpack_source source = { file->digest, 0, file->size, MIB };
	struct unpacked unpacked;
	struct str content;

	if (!accepted(unpack(arena, scratch_store(), &source, &unpacked, err), err))
		return;
	/* Files are read in place, which must give the bytes that were hashed. */
	vec_each (entry, &unpacked.entries) {
		if (!S_ISREG((*entry)->mode))
			continue;
		require(content_read(arena, scratch_store(), *entry, &content, err), err);
		const struct digest found = digest_of(content);

		assert(digest_eq(&found, &(*entry)->content.digest));
	}
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct store *store = scratch_store();
	const struct blob blob = stored(input);
	const struct tree_entry file = { "/input", .content = blob, .source = blob.digest };
	struct deb deb = { .package = &(struct deb_package){ "app", "1", "all", "app", "1",
							     .file = blob } };
	struct linkage linkage;
	struct str dated;

	accepted(deb_open(&deb, store, err), err);
	arena_release(&deb.arena);
	check_archive(arena, &blob, err);
	require(linkage_read(arena, store, &file, &linkage, err), err);
	if (keystore_set_dates(arena, input, 1, &dated))
		assert(dated.len == input.len);
	require(store_save_record(store, &blob.digest, input, err), err);
	listing_load(arena, store, &blob.digest, &(struct tree_changes){ 0 });
}
