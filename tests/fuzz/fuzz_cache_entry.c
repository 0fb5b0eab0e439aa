/* An entry of a cache in a registry: its manifest, its statement and its payload. */
#include "builder/registry_cache/entry.h"
#include "builder/registry_cache/payload.h"
#include "oci/tree/listing.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct cache_statement statement;
	struct tree_changes changes;
	struct descriptor bundle;
	struct digests needed;
	struct blob record;

	if (accepted(cache_entry_bundle(arena, input, &bundle, err), err))
		assert(bundle.blob.size <= DOCUMENT_MAX_SIZE);
	if (accepted(cache_statement_parse(arena, input, &statement, err), err))
		assert(digest_is_set(&statement.payload.plain.digest));
	if (accepted(payload_unpack(scratch_store(), input, &record, err), err))
		assert(record.size < input.len && store_has(scratch_store(), &record.digest));
	if (listing_decode(arena, input, &changes, &needed))
		assert(changes.written.len + changes.removed.len + needed.len < input.len);
}
