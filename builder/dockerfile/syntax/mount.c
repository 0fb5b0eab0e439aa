#include "builder/dockerfile/syntax/mount.h"

#include "base/memory/buf.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/units.h"

static const struct {
	const char *name;
	const char *keys; /* besides "type", "target", "ro" and "rw" */
} types[] = {
	[RUN_MOUNT_BIND] = { "bind", "from source id" },
	[RUN_MOUNT_CACHE] = { "cache", "from source id sharing mode uid gid" },
	[RUN_MOUNT_SECRET] = { "secret", "id source env required mode uid gid" },
	[RUN_MOUNT_SSH] = { "ssh", "id required mode uid gid" },
	[RUN_MOUNT_TMPFS] = { "tmpfs", "size id" },
};

#define MAX_FIELDS 64

/* As in CSV, a field in double quotes may hold commas, and a quote that is doubled. */
static struct str take_field(struct arena *arena, struct str *rest)
{
	AUTO(buf) field = { 0 };

	for (bool again = false; str_eat_prefix(rest, "\""); again = true) {
		buf_puts(&field, again ? "\"" : "");
		buf_put_str(&field, str_take_until(rest, "\""));
		str_eat_prefix(rest, "\"");
	}
	buf_put_str(&field, str_take_until(rest, ","));
	str_eat_prefix(rest, ",");
	return buf_keep(arena, &field);
}

const char *run_mount_field(struct arena *arena, const char *text, const char *key)
{
	struct str rest = str_from(text), name, value;
	const char *found = NULL;

	while (rest.len)
		if (str_cut(take_field(arena, &rest), '=', &name, &value) &&
		    str_is_nocase(name, key))
			found = str_dup(arena, value);
	return found;
}

static const char *usual_key(const char *key)
{
	const struct strings aliases = STRINGS("src=source", "dst=target", "destination=target",
					       "readonly=ro", "readwrite=rw");

	return pairs_get(&aliases, key) ?: key;
}

static bool read_fields(struct expander *expander, struct str rest, struct strings *fields,
			struct error *err)
{
	struct arena *arena = expander->arena;

	while (rest.len) {
		struct str written, word;
		bool has_value = str_cut(take_field(arena, &rest), '=', &written, &word);
		const char *key = usual_key(lowercase(arena, written)), *value = "true";

		if (fields->len == MAX_FIELDS)
			return fail(err, FAULT_INPUT, "it has more than %d keys", MAX_FIELDS);
		if (!has_value && !strings_contain(&STRINGS("ro", "rw", "required"), key))
			return fail(err, FAULT_INPUT, "\"%s\" is not KEY=VALUE", key);
		if (has_value && !expand_word(expander, str_dup(arena, word), &value, err))
			return false;
		if (*value)
			pairs_set(arena, fields, arena_printf(arena, "%s=%s", key, value));
	}
	return true;
}

static bool has_word(const char *words, struct str wanted)
{
	struct str rest = str_from(words);

	for (struct str word; str_next_word(&rest, &word);)
		if (str_eq(word, wanted))
			return true;
	return false;
}

static bool read_type(const struct strings *fields, enum run_mount_type *out, struct error *err)
{
	const char *name = pairs_get(fields, "type") ?: "bind";
	size_t type = 0;

	while (!str_is_nocase(str_from(name), types[type].name)) {
		if (++type == ARRAY_LEN(types)) {
			fail(err, FAULT_INPUT, "\"%s\" is not a type of mount", name);
			return fail_hint(err, "there are bind, cache, secret and tmpfs");
		}
	}
	*out = type;
	vec_each (field, fields) {
		struct str key = { *field, strcspn(*field, "=") };

		if (!has_word("type target ro rw", key) && !has_word(types[type].keys, key)) {
			fail(err, FAULT_INPUT, "a %s mount has no \"%.*s\"", name, STR_ARG(key));
			return fail_hint(err, "it has: target ro rw %s", types[type].keys);
		}
	}
	return true;
}

static bool read_truth(const struct strings *fields, const char *key, bool *out, struct error *err)
{
	const char *value = pairs_get(fields, key);

	if (!value)
		return true;
	*out = has_word("1 t T true True TRUE", str_from(value));
	return *out || has_word("0 f F false False FALSE", str_from(value)) ||
	       fail(err, FAULT_INPUT, "\"%s\" is either true or false", key);
}

static bool read_number(const struct strings *fields, const char *key, unsigned base, uint64_t max,
			uint64_t *out, struct error *err)
{
	const char *value = pairs_get(fields, key);

	return !value || (str_to_uint(str_from(value), base, out) && *out <= max) ||
	       fail(err, FAULT_INPUT, "\"%s\" is not a %s", value, key);
}

static bool read_access(const struct strings *fields, struct run_mount *out, struct error *err)
{
	bool is_writable = out->type == RUN_MOUNT_CACHE || out->type == RUN_MOUNT_TMPFS;

	if (!read_truth(fields, "rw", &is_writable, err))
		return false;
	out->is_read_only = !is_writable;
	if (!read_truth(fields, "ro", &out->is_read_only, err) ||
	    !read_truth(fields, "required", &out->is_required, err))
		return false;
	out->mode = out->type == RUN_MOUNT_SECRET ? 0400 : 0755;
	return read_number(fields, "mode", 8, 07777, &out->mode, err) &&
	       read_number(fields, "uid", 10, UINT32_MAX - 1, &out->uid, err) &&
	       read_number(fields, "gid", 10, UINT32_MAX - 1, &out->gid, err);
}

static bool name_secret(struct arena *arena, struct run_mount *out, struct error *err)
{
	if (out->id && out->source)
		return fail(err, FAULT_INPUT, "\"source\" is another word for \"id\"; give one");
	out->id = out->id ?: out->source;
	if (!out->id && !out->target)
		return fail(err, FAULT_INPUT, "a secret needs an \"id\"");
	out->id = out->id ?: path_name(out->target);
	if (!out->target && !out->env)
		out->target = path_join(arena, "/run/secrets", path_name(out->id));
	return true;
}

static bool parse(struct expander *expander, const char *text, struct run_mount *out,
		  struct error *err)
{
	struct strings fields = { 0 };

	if (!read_fields(expander, str_from(text), &fields, err))
		return false;
	*out = (struct run_mount){ .from = pairs_get(&fields, "from"),
				   .source = pairs_get(&fields, "source"),
				   .target = pairs_get(&fields, "target"),
				   .id = pairs_get(&fields, "id"),
				   .env = pairs_get(&fields, "env") };
	const char *size = pairs_get(&fields, "size"), *sharing = pairs_get(&fields, "sharing");

	if (!read_type(&fields, &out->type, err) || !read_access(&fields, out, err))
		return false;
	if (size && !size_parse(size, &out->size, err))
		return false;
	if (sharing && !has_word("shared private locked",
				 str_from(lowercase(expander->arena, str_from(sharing)))))
		return fail(err, FAULT_INPUT, "\"sharing\" is shared, private or locked");
	if (out->type == RUN_MOUNT_SECRET)
		return name_secret(expander->arena, out, err);
	return out->target || out->type == RUN_MOUNT_SSH ||
	       fail(err, FAULT_INPUT, "it has no \"target\"");
}

bool run_mount_parse(struct expander *expander, const char *text, struct run_mount *out,
		     struct error *err)
{
	return parse(expander, text, out, err) || fail_within(err, "--mount=%.80s", text);
}
