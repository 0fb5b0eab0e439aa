/* The lock as TOML. */
#include "builder/lock/lock.h"

#include "base/text/path.h"
#include "base/text/units.h"
#include "base/toml/toml.h"
#include "builder/inputs/values.h"

#include <inttypes.h>

#define HINT_RESTORE "restore the lock from version control, or delete it to pin everything afresh"

static bool parse_pin(struct arena *arena, const struct toml *table, struct pin *pin,
		      struct error *err)
{
	const bool has_mirror = !toml_get(table, "recipe") && !toml_get(table, "url") &&
				!streq(toml_text(table, "ecosystem"), RECORDING);
	const struct toml_field fields[] = {
		{ "ecosystem", TOML_TEXT(&pin->ecosystem), .required = true },
		{ "name", TOML_TEXT(&pin->name), .required = true },
		{ "version", TOML_TEXT(&pin->version), .required = true },
		{ "platforms", TOML_PLATFORMS(&pin->platforms), .required = true },
		{ "stage", TOML_TEXT(&pin->stage) },
		{ "mirror", TOML_TEXT(&pin->mirror), .required = has_mirror },
		{ "path", TOML_TEXT(&pin->path), .required = has_mirror },
		{ "url", TOML_TEXT(&pin->url) },
		{ "sha256", TOML_SHA256(&pin->file.digest), .required = true },
		{ "size", TOML_UINT(&pin->file.size), .required = true },
		{ 0 },
	};
	struct toml common = *table, own = *table;
	const char *normal;

	common.items = arena_array(arena, struct toml, table->len);
	own.items = arena_array(arena, struct toml, table->len);
	common.len = own.len = 0;
	pin->mirror = pin->path = "";
	vec_each (member, table) {
		const struct toml_field *field = fields;

		while (field->key && !streq(field->key, member->key))
			field++;
		struct toml *part = field->key ? &common : &own;

		part->items[part->len++] = *member;
	}
	if (!toml_read(arena, &common, fields, err) ||
	    !toml_read_pairs(arena, &own, &pin->attributes, err))
		return false;
	if (!digest_is_set(&pin->file.digest))
		return toml_fail(toml_get(table, "sha256"), err,
				 "\"sha256\" is all zeros, which pins nothing");
	return path_normalize(arena, pin->path, &normal, err) ||
	       toml_fail_within(toml_get(table, "path"), err);
}

static bool check_format(const struct toml *document, struct error *err)
{
	const struct toml *format = toml_get(document, "format");

	if (!format || format->type != TOML_INTEGER) {
		toml_fail(document, err, "not an imgbuild lock: it has no \"format\" number");
		return fail_hint(err, HINT_RESTORE);
	}
	if (format->integer >= OLDEST_FORMAT && format->integer <= NEWEST_FORMAT)
		return true;
	toml_fail(format, err,
		  "the lock has format %" PRId64 ", and this imgbuild reads formats %d to %d",
		  format->integer, OLDEST_FORMAT, NEWEST_FORMAT);
	return fail_hint(err, "upgrade imgbuild");
}

static bool parse_requests(struct arena *arena, const struct toml *table, const char *stage,
			   struct lock *out, struct error *err)
{
	vec_each (lines, table) {
		struct request request = { .key = lines->key, .stage = stage };

		if (!toml_read_texts(arena, lines, &request.lines, err))
			return false;
		vec_push(arena, &out->requests, request);
	}
	return true;
}

static bool parse_document(struct arena *arena, const struct toml *document, struct lock *out,
			   struct error *err)
{
	const struct toml none = { 0 }, *requests = &none, *stages = &none, *packages = &none;
	uint64_t format = 0, epoch = 0;
	const struct toml_field fields[] = {
		{ "format", TOML_UINT(&format) },
		{ "epoch", TOML_UINT(&epoch), .required = true },
		{ "compressors", TOML_TEXTS(&out->compressors) },
		{ "platforms", TOML_PLATFORMS(&out->platforms), .required = true },
		{ "requested", TOML_SUBTABLE(&requests) },
		{ "stage", TOML_SUBTABLE(&stages) },
		{ "package", TOML_TABLES(&packages) },
		{ 0 },
	};

	if (!toml_read(arena, document, fields, err))
		return false;
	if (epoch > LATEST_TIME)
		return toml_fail(toml_get(document, "epoch"), err,
				 "\"epoch\" must be seconds since 1970");
	out->epoch = (int64_t)epoch;
	out->format = format;
	if (!parse_requests(arena, requests, NULL, out, err))
		return false;
	vec_each (stage, stages) {
		const struct toml_field own[] = {
			{ "requested", TOML_SUBTABLE(&requests), .required = true }, { 0 }
		};

		if (!toml_read_table(arena, stage, &requests, err) ||
		    !toml_read(arena, stage, own, err) ||
		    !parse_requests(arena, requests, stage->key, out, err))
			return false;
	}
	vec_each (table, packages) {
		struct pin pin = { 0 };

		if (!parse_pin(arena, table, &pin, err))
			return false;
		vec_push(arena, &out->pins, pin);
	}
	lock_settle(arena, out);
	return true;
}

bool lock_parse(struct arena *arena, const char *file, struct str text, struct lock *out,
		struct error *err)
{
	struct toml document;

	*out = (struct lock){ .folder = arena_printf(arena, "%s" LOCK_FOLDER_SUFFIX, file) };
	if (!toml_parse(arena, file, text, &document, err))
		return fail_hint(err, HINT_RESTORE);
	if (!check_format(&document, err))
		return false;
	return parse_document(arena, &document, out, err) || fail_hint(err, HINT_RESTORE);
}

static void write_key(struct buf *out, const char *key)
{
	if (consists_of(key, LETTERS DIGITS "_-"))
		buf_puts(out, key);
	else
		toml_write_string(out, key);
}

static void write_text(struct buf *out, const char *key, const char *value)
{
	write_key(out, key);
	buf_puts(out, " = ");
	toml_write_string(out, value);
	buf_putc(out, '\n');
}

static void write_platforms(struct buf *out, const struct platforms *platforms)
{
	buf_puts(out, "platforms = [");
	vec_each (platform, platforms)
		buf_printf(out, "%s\"%s\"", platform == platforms->items ? "" : ", ",
			   (*platform)->name);
	buf_puts(out, "]\n");
}

static void write_pin(struct arena *arena, struct buf *out, const struct pin *pin)
{
	buf_puts(out, "\n[[package]]\n");
	write_text(out, "ecosystem", pin->ecosystem);
	write_text(out, "name", pin->name);
	write_text(out, "version", pin->version);
	if (pin->stage)
		write_text(out, "stage", pin->stage);
	write_platforms(out, &pin->platforms);
	if (pin->url) {
		write_text(out, "url", pin->url);
	} else if (pin_is_fetched(pin)) {
		write_text(out, "mirror", pin->mirror);
		write_text(out, "path", pin->path);
	}
	write_text(out, "sha256", digest_hex(&pin->file.digest).text);
	buf_printf(out, "size = %" PRIu64 "\n", pin->file.size);
	vec_each (attribute, &pin->attributes) {
		struct str key, value;

		str_cut(str_from(*attribute), '=', &key, &value);
		write_text(out, str_dup(arena, key), value.ptr);
	}
}

static void write_heading(struct buf *out, const char *stage)
{
	buf_puts(out, "\n[");
	if (stage) {
		buf_puts(out, "stage.");
		write_key(out, stage);
		buf_putc(out, '.');
	}
	buf_puts(out, "requested]\n");
}

static void write_request(struct buf *out, const struct request *request)
{
	write_key(out, request->key);
	buf_puts(out, " = [\n");
	vec_each (line, &request->lines) {
		buf_puts(out, "  ");
		toml_write_string(out, *line);
		buf_puts(out, ",\n");
	}
	buf_puts(out, "]\n");
}

struct str lock_format(struct arena *arena, const struct lock *lock)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) out = { 0 };

	buf_puts(&out, LOCK_HEADING " Commit it; move pins with `imgbuild lock --update`.\n");
	buf_printf(&out, "format = %u\nepoch = %" PRId64 "\n", lock->format, lock->epoch);
	write_platforms(&out, &lock->platforms);
	if (lock->compressors.len)
		write_request(&out, &(struct request){ .key = "compressors",
						       .lines = lock->compressors });
	vec_each (request, &lock->requests) {
		if (request == lock->requests.items || !streq(request->stage, request[-1].stage))
			write_heading(&out, request->stage);
		write_request(&out, request);
	}
	vec_each (pin, &lock->pins)
		write_pin(&scratch, &out, pin);
	return buf_keep(arena, &out);
}
