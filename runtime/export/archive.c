/* The exports that are tar files: the flattened tree, and what `docker load` reads. */
#include "runtime/export/export.h"

#include "base/io/file.h"
#include "oci/layers/tar.h"

bool export_tar(struct arena *arena, const struct export *export, struct sink sink,
		struct error *err)
{
	struct entries entries = tree_list(arena, export->tree);

	if (!tar_write_entry(export->store, tree_find(export->tree, "/"), sink, err))
		return false;
	vec_each (entry, &entries)
		if (!tar_write_entry(export->store, *entry, sink, err))
			return false;
	return tar_write_end(sink, err);
}

static bool write_header(struct arena *arena, const char *name, uint64_t size, struct sink sink,
			 struct error *err)
{
	const struct tree_entry entry = { .path = arena_printf(arena, "/%s", name),
					  .mode = S_IFREG | 0644,
					  .content.size = size };

	return tar_write_header(&entry, sink, err);
}

static bool write_document(struct arena *arena, const char *name, struct str text, struct sink sink,
			   struct error *err)
{
	return write_header(arena, name, text.len, sink, err) &&
	       sink_write(sink, text.ptr, text.len, err) && tar_write_padding(text.len, sink, err);
}

/* Uncompressed, since older readers know no zstd. Reading the tree left it in the store. */
static bool write_layer(struct arena *arena, const struct store *store, const char *name,
			const struct digest *diff_id, struct sink sink, struct error *err)
{
	AUTO_FD layer = -1;
	struct stat info;

	if (!store_open_blob(store, diff_id, &layer, err))
		return false;
	if (fstat(layer, &info) != 0)
		return fail_errno(err, "cannot measure the layer %s", name);
	return write_header(arena, name, info.st_size, sink, err) &&
	       fd_stream(layer, 0, info.st_size, sink, err) &&
	       tar_write_padding(info.st_size, sink, err);
}

bool export_docker_archive(struct arena *arena, const struct export *export, struct sink sink,
			   struct error *err)
{
	const struct descriptor *config = &export->manifest->config_blob;
	const char *config_name =
		arena_printf(arena, "%s.json", digest_hex(&config->blob.digest).text);
	struct strings layers = { 0 };
	struct str config_text;

	vec_each (diff_id, &export->manifest->diff_ids) {
		const char *name = arena_printf(arena, "%s.tar", digest_hex(diff_id).text);

		if (!strings_contain(&layers, name) &&
		    !write_layer(arena, export->store, name, diff_id, sink, err))
			return false;
		strings_push(arena, &layers, name);
	}
	AUTO_JSON manifest = JSON_ARRAY(JSON_OBJECT(
		{ "Config", json_string(config_name) },
		{ "RepoTags", JSON_ARRAY(json_stringf("%s:%s", export->repository, export->tag)) },
		{ "Layers", json_strings(&layers) }));

	if (!repository_read(arena, export->image->repository, config, DOCUMENT_MAX_SIZE,
			     &config_text, err))
		return false;
	return write_document(arena, config_name, config_text, sink, err) &&
	       write_document(arena, "manifest.json", json_print(arena, manifest), sink, err) &&
	       tar_write_end(sink, err);
}
