#include "builder/registry_cache/payload.h"

#include "oci/tree/content.h"

#include <inttypes.h>

#define EXCERPTS_MAX_SIZE (64 * MIB)

static bool write_item(struct store_writer *writer, const struct excerpt *item, struct error *err)
{
	const struct tree_entry file = { .content = item->content,
					 .source = item->source,
					 .offset = item->offset };
	AUTO(buf) length = { 0 };

	buf_printf(&length, "%" PRIu64 "\n", item->content.size);
	return store_write(writer, length.data, length.len, err) &&
	       content_stream(writer->store, &file, store_sink(writer), err);
}

bool payload_write(const struct store *store, const struct blob *record,
		   const struct excerpts *excerpts, struct blob *out, struct error *err)
{
	AUTO(store_writer) writer = { .store = store };

	if (!write_item(&writer, &(struct excerpt){ .source = record->digest, .content = *record },
			err))
		return false;
	vec_each (excerpt, excerpts)
		if (writer.size < record->size + EXCERPTS_MAX_SIZE &&
		    !write_item(&writer, excerpt, err))
			return false;
	return store_commit(&writer, NULL, out, err);
}

static bool unpack_item(const struct store *store, struct str *rest, struct blob *out,
			struct error *err)
{
	struct str digits;
	uint64_t size;

	if (!str_cut(*rest, '\n', &digits, rest) || !str_to_uint(digits, 10, &size) ||
	    size > rest->len)
		return fail(err, FAULT_INPUT, "its payload is malformed");
	const struct str bytes = { rest->ptr, size };

	*rest = str_skip(*rest, size);
	return store_put(store, bytes, out, err);
}

bool payload_unpack(const struct store *store, struct str payload, struct blob *record,
		    struct error *err)
{
	if (!unpack_item(store, &payload, record, err))
		return false;
	for (struct blob excerpt; payload.len;)
		if (!unpack_item(store, &payload, &excerpt, err))
			return false;
	return true;
}
