#include "builder/inputs/python/direct_url.h"

#include "base/json/json.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "mirrors/http/url.h"

static bool read_other_hash(struct arena *arena, struct str part, struct stated_hash *out,
			    struct error *err)
{
	static const struct {
		const char *prefix;
		struct stated_hash hash;
	} kinds[] = {
		{ "md5=", { .name = "MD5", .kind = HASH_MD5 } },
		{ "sha1=", { .name = "SHA-1", .kind = HASH_SHA1 } },
		{ "sha384=", { .name = "SHA-384", .kind = HASH_SHA384 } },
		{ "sha512=", { .name = "SHA-512", .kind = HASH_SHA512 } },
	};

	if (str_eat_prefix(&part, "sha224=")) {
		fail(err, FAULT_INPUT, "\"#sha224=\" cannot be checked");
		return fail_hint(err, "write \"#sha256=\"");
	}
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (str_eat_prefix(&part, kinds[i].prefix)) {
			*out = kinds[i].hash;
			out->hex = str_dup(arena, part);
			break;
		}
	}
	return true;
}

static bool read_fragment(struct arena *arena, struct str fragment, struct direct_url *out,
			  struct error *err)
{
	for (struct str part; fragment.len && str_next(&fragment, '&', &part);) {
		if (!read_other_hash(arena, part, &out->other_hash, err))
			return false;
		if (str_eat_prefix(&part, "sha256=") && !digest_parse_hex(part, &out->digest))
			return fail(err, FAULT_INPUT, "\"#sha256=\" takes 64 hex digits");
		if (str_eat_prefix(&part, "subdirectory=") &&
		    !path_normalize(arena, percent_decode(arena, part) ?: "..", &out->subdirectory,
				    err))
			return fail_within(err, "subdirectory");
	}
	if (streq(out->subdirectory, "/"))
		out->subdirectory = "";
	return true;
}

bool direct_url_parse(struct arena *arena, const char *text, struct direct_url *out,
		      struct error *err)
{
	const struct strings schemes =
		STRINGS("https", "http", "git+https", "git+http", "git+ssh", "git+git");
	struct str rest = str_from(text), location, fragment = { 0 }, ref;

	*out = (struct direct_url){ .subdirectory = "" };
	if (!strings_contain(&schemes, str_dup(arena, str_take_until(&rest, ":"))) ||
	    !str_eat_prefix(&rest, "://")) {
		fail(err, FAULT_INPUT, "only an https: or a git+https: URL can be required");
		return fail_hint(err, "for a local project, put it in the image with [[file]] and "
				      "list it in \"projects\"");
	}
	str_cut(str_from(text), '#', &location, &fragment);
	if (str_eat_prefix(&location, "git+"))
		out->ref = str_cut(location, '@', &location, &ref) && ref.len
				   ? percent_decode(arena, ref) ?: "%"
				   : "HEAD";
	out->location = str_dup(arena, location);
	return read_fragment(arena, fragment, out, err);
}

bool direct_url_of_pin(struct arena *arena, const struct pin *pin, const char **out,
		       struct error *err)
{
	struct direct_url url;

	if (!direct_url_parse(arena, pin_get(pin, PIN_FROM), &url, err))
		return false;
	AUTO_JSON record = JSON_OBJECT(
		{ "url", json_string(url.location) },
		{ "subdirectory", json_string(*url.subdirectory ? url.subdirectory + 1 : NULL) });

	if (url.ref)
		json_add(record, "vcs_info",
			 JSON_OBJECT({ "vcs", json_string("git") },
				     { "commit_id", json_string(pin_get(pin, "commit")) }));
	else
		json_add(record, "archive_info",
			 JSON_OBJECT({ "hashes",
				       JSON_OBJECT({ "sha256", json_hex(&pin->file.digest) }) }));
	*out = json_print(arena, record).ptr;
	return true;
}

const char *direct_url_of_folder(struct arena *arena, const char *folder, bool is_editable)
{
	AUTO_JSON record = JSON_OBJECT(
		{ "url", json_string(url_join(arena, "file:///", folder + 1)) },
		{ "dir_info", JSON_OBJECT({ "editable", is_editable ? json_bool(true) : NULL }) });

	return json_print(arena, record).ptr;
}
