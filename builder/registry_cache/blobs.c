#include "builder/registry_cache/blobs.h"

#include "base/io/compress.h"

static struct digest compression_key(const struct digest *plain)
{
	AUTO(hasher) key = { 0 };

	hasher_add_text(&key, "compressed for a registry 1");
	hasher_add_digest(&key, plain);
	return hasher_finish(&key);
}

bool shipped_blob_make(const struct store *store, const struct digest *plain, bool is_compressed,
		       struct shipped_blob *out, struct error *err)
{
	AUTO(store_writer) writer = { .store = store };
	AUTO(compressor) compressor = { .codec = CODEC_ZSTD_STREAMED,
					.output = store_sink(&writer) };
	const struct digest key = compression_key(plain);

	out->plain.digest = *plain;
	if (!store_blob_size(store, plain, &out->plain.size, err))
		return false;
	out->stored = out->plain;
	if (is_compressed || store_load_result(store, &key, &out->stored))
		return true;
	return store_stream(store, &out->plain, compressor_sink(&compressor), err) &&
	       compressor_finish(&compressor, err) &&
	       store_commit(&writer, NULL, &out->stored, err) &&
	       store_save_result(store, &key, &out->stored, err);
}

struct bounded_writer {
	struct store_writer *writer;
	uint64_t size;
};

/* The registry's bytes are expanded before their digest is known, so they may be a bomb. */
static bool write_bounded(void *context, const void *bytes, size_t len, struct error *err)
{
	const struct bounded_writer *self = context;

	if (self->writer->size + len > self->size)
		return fail(err, FAULT_REJECTED, "a blob expands past its signed size");
	return store_write(self->writer, bytes, len, err);
}

bool shipped_blob_fetch(struct repository *from, const struct store *store,
			const struct shipped_blob *blob, struct error *err)
{
	const struct descriptor stored = cache_blob_descriptor(&blob->stored);
	AUTO(store_writer) writer = { .store = store };
	struct bounded_writer bounded = { .writer = &writer, .size = blob->plain.size };
	AUTO(zstd_reader) reader = { .output = { write_bounded, &bounded } };
	bool is_plain = digest_eq(&blob->plain.digest, &blob->stored.digest);
	struct blob written;

	if (store_has(store, &blob->plain.digest))
		return true;
	return repository_stream(from, &stored,
				 is_plain ? reader.output : zstd_reader_sink(&reader), err) &&
	       store_commit(&writer, &blob->plain.digest, &written, err);
}
