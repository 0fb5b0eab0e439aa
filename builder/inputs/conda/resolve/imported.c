#include "builder/inputs/conda/resolve/imported.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/inputs/mirrored_url.h"

#define MAX_PACKAGES 10000

bool conda_file_parse(struct arena *arena, const char *url, const char *sha256, const char *md5,
		      struct conda_file *out, struct error *err)
{
	struct str rest = str_from(url);
	const char *whole = percent_decode(arena, str_take_until(&rest, "?#")) ?: "";
	const char *folder = path_parent(arena, whole);
	uint8_t md5_bytes[16];

	/* Only these parts are kept or shown, since the rest may hold a token. */
	*out = (struct conda_file){
		.path = arena_printf(arena, "%s/%s", path_name(folder), path_name(whole)),
		.channel = path_name(path_parent(arena, folder)),
		.md5 = md5 && *md5 ? lowercase(arena, str_from(md5)) : NULL,
	};
	if (!conda_file_name_parse(arena, out->path, &out->name, err))
		return false;
	if (sha256 && *sha256 &&
	    !digest_parse_hex(str_from(lowercase(arena, str_from(sha256))), &out->sha256))
		return fail(err, FAULT_INPUT, "the SHA-256 of %s is malformed", out->name.file);
	if (out->md5 && !hex_read(str_from(out->md5), md5_bytes, sizeof(md5_bytes)))
		return fail(err, FAULT_INPUT, "the MD5 of %s is malformed", out->name.file);
	return true;
}

static bool check_room(const struct conda_import *import, struct error *err)
{
	return import->files.len + import->specs.len + import->from_pypi.len < MAX_PACKAGES ||
	       fail(err, FAULT_INPUT, "there are more than %d packages", MAX_PACKAGES);
}

bool conda_import_add_file(struct arena *arena, const struct conda_file *file,
			   struct conda_import *out, struct error *err)
{
	vec_push(arena, &out->files, *file);
	strings_push(arena, &out->channels, file->channel);
	return check_room(out, err);
}

bool conda_import_add_spec(struct arena *arena, struct str spec, struct conda_import *out,
			   struct error *err)
{
	const char *text = str_dup(arena, str_trim(spec)), *separator = strstr(text, "::");

	if (separator) {
		strings_push(arena, &out->channels,
			     path_name(arena_copy(arena, text, separator - text)));
		text = separator + strlen("::");
	}
	strings_push(arena, &out->specs, text);
	return conda_spec_check(text, err) && check_room(out, err);
}

bool conda_import_add_pypi(struct arena *arena, const char *name, struct conda_import *out,
			   struct error *err)
{
	struct str login;

	/* It is only ever shown, and may be a whole line of a requirements file. */
	strings_push(arena, &out->from_pypi, url_without_login(arena, str_from(name), &login));
	return check_room(out, err);
}
