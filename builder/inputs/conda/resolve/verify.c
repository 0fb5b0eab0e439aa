/* Checking pins against the channel's repodata.json. */
#include "base/io/archive.h"
#include "base/io/file.h"
#include "base/memory/map.h"
#include "builder/inputs/conda/names.h"
#include "builder/inputs/conda/resolve/resolve.h"
#include "mirrors/fetch.h"

#define MAX_INDEX_SIZE (2 * GIB)

static bool read_index(const struct resolution *resolution, const char *mirror, const char *subdir,
		       struct buf *out, struct error *err)
{
	struct arena *arena = resolution->arena;
	struct fetch wanted = { .mirror = mirror,
				.path = arena_printf(arena, "%s/repodata.json.zst", subdir),
				.optional = true };
	struct fetched got;
	AUTO_FD fd = -1;

	if (!fetch(arena, resolution->fetcher, &wanted, &got, err))
		return false;
	wanted = (struct fetch){ .mirror = mirror,
				 .path = arena_printf(arena, "%s/repodata.json", subdir) };
	if (!digest_is_set(&got.blob.digest) &&
	    !fetch(arena, resolution->fetcher, &wanted, &got, err))
		return false;
	return store_open_blob(resolution->ctx->store, &got.blob.digest, &fd, err) &&
	       decompress((struct extent){ .fd = fd, .size = got.blob.size }, MAX_INDEX_SIZE,
			  buf_sink(out), err);
}

/* The JSON object at the front of @text, or as much as there is of it. */
static struct str leading_object(struct str text)
{
	bool is_in_string = false;
	size_t depth = 0;

	for (size_t i = 0; i < text.len; i++) {
		const char byte = text.ptr[i];

		if (byte == '\\')
			i++;
		else if (byte == '"')
			is_in_string = !is_in_string;
		else if (!is_in_string && byte == '{')
			depth++;
		else if (!is_in_string && byte == '}' && !--depth)
			return (struct str){ text.ptr, i + 1 };
	}
	return text;
}

/* An index can be hundreds of MiB, so only the record under the file's name is parsed. */
static struct str find_record(struct arena *arena, struct str index, const char *file)
{
	const char *key = arena_printf(arena, "\"%s\"", file);

	for (const char *at; (at = memmem(index.ptr, index.len, key, strlen(key)));) {
		index = str_skip(index, at - index.ptr + strlen(key));
		str_take(&index, BLANKS);
		if (str_eat_prefix(&index, ":"))
			return leading_object(index);
	}
	return (struct str){ 0 };
}

/* NULL if the index confirms the pin. */
static const char *problem_with(struct arena *arena, struct str index, const struct pin *pin,
				const struct conda_file_name *file)
{
	const struct str text = find_record(arena, index, file->file);
	AUTO(error) unreadable = { 0 };
	AUTO_JSON record = NULL;

	if (!text.len)
		return "does not list this file";
	if (!json_parse(text, &record, &unreadable) || !json_text(record, "sha256"))
		return "gives no SHA-256 for this file";
	if (!streq(json_text(record, "name"), pin->name) ||
	    !streq(json_text(record, "version"), pin->version))
		return "lists this file as another package";
	return streq(json_text(record, "sha256"), digest_hex(&pin->file.digest).text)
		       ? NULL
		       : "has another file under this name";
}

/* Checks every pin that shares its index with @first. */
static bool verify_folder(const struct resolution *resolution, const struct pin *first,
			  const char *subdir, struct strings *problems, struct error *err)
{
	struct arena *arena = resolution->arena;
	AUTO(buf) index = { 0 };

	if (!read_index(resolution, first->mirror, subdir, &index, err))
		return false;
	vec_each (pin, &resolution->old) {
		struct conda_file_name file;

		if (!conda_file_name_parse(arena, pin->path, &file, err))
			return false;
		if (!streq(file.subdir, subdir) || !streq(pin->mirror, first->mirror))
			continue;
		const char *problem = problem_with(arena, buf_str(&index), pin, &file);

		if (problem)
			strings_pushf(arena, problems, "%s %s: the mirror \"%s\" %s", pin->name,
				      pin->version, pin->mirror, problem);
	}
	return true;
}

bool conda_verify(const void *config UNUSED, struct resolution *resolution,
		  struct strings *problems, struct error *err)
{
	struct arena *arena = resolution->arena;
	struct map done = { 0 };

	vec_each (pin, &resolution->old) {
		struct conda_file_name file;

		if (!conda_file_name_parse(arena, pin->path, &file, err))
			return false;
		if (map_add(arena, &done, arena_printf(arena, "%s/%s", pin->mirror, file.subdir)) &&
		    !verify_folder(resolution, pin, file.subdir, problems, err))
			return false;
	}
	return true;
}
