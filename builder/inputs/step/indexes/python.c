/* A project's page, as the HTML of PEP 503 or the JSON of PEP 691. */
#include "base/json/json.h"
#include "builder/inputs/step/indexes/formats.h"

static const char *const metadata_marks[] = { "core-metadata", "dist-info-metadata",
					      "data-dist-info-metadata" };

static bool has_metadata(const struct index *index, const struct map *files, const char *name)
{
	return map_get(files, arena_printf(index->arena, "%s.metadata", name));
}

/* Whether the cut page must still send the tool to the PEP 658 metadata of the file @name. */
static bool needs_metadata(const struct index *index, const char *name)
{
	return has_metadata(index, index->own_files, name) && !map_get(index->own_files, name);
}

static bool is_needed(const struct index *index, const char *name)
{
	return map_get(&index->taken->files, name) || needs_metadata(index, name);
}

static bool cut_json(const struct index *index, struct buf *out)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON page = NULL;

	if (!json_parse(index->text, &page, &ignored) || !cJSON_IsArray(json_get(page, "files")))
		return false;
	cJSON *files = cJSON_CreateArray();
	AUTO_JSON cut =
		JSON_OBJECT({ "meta", JSON_OBJECT({ "api-version", json_string("1.0") }) },
			    { "name", json_string(json_text(page, "name")) }, { "files", files });

	json_each (file, json_get(page, "files")) {
		const char *name = url_file_name(index->arena, str_from(json_text(file, "url")));

		if (!is_needed(index, name))
			continue;
		cJSON *copy = cJSON_Duplicate(file, true);

		for (size_t i = 0; i < ARRAY_LEN(metadata_marks); i++)
			if (!needs_metadata(index, name))
				cJSON_DeleteItemFromObjectCaseSensitive(copy, metadata_marks[i]);
		json_append(files, copy);
	}
	buf_put_str(out, json_print_indented(index->arena, cut));
	return true;
}

/* Takes `name="value"` from inside a tag. @whole is all of that. */
static bool next_attribute(struct str *rest, struct str *name, struct str *value, struct str *whole)
{
	str_take(rest, BLANKS "/");
	*name = *whole = str_take_until(rest, BLANKS "=>");
	*value = (struct str){ 0 };
	if (name->len && str_eat_prefix(rest, "=")) {
		const char *end = str_eat_prefix(rest, "\"") ? "\"" : NULL;

		end = end ?: str_eat_prefix(rest, "'") ? "'" : NULL;
		*value = str_take_until(rest, end ?: BLANKS ">");
		*rest = str_skip(*rest, end && rest->len);
		whole->len = rest->ptr - whole->ptr;
	}
	return name->len;
}

/* @rest starts after the tag's name. */
static void cut_tag(const struct index *index, struct str tag, struct str *rest, struct buf *out)
{
	struct str attributes = *rest, name, value, whole;
	const char *file = "";

	while (next_attribute(rest, &name, &value, &whole))
		if (str_is_nocase(name, "href"))
			file = url_file_name(index->arena, value);
	if (!str_is_nocase(tag, "base") && !is_needed(index, file))
		return;
	buf_printf(out, "<%.*s", STR_ARG(tag));
	while (next_attribute(&attributes, &name, &value, &whole))
		if (!str_contains(name, "-metadata") || needs_metadata(index, file))
			buf_printf(out, " %.*s", STR_ARG(whole));
	buf_puts(out, ">");
	if (str_is_nocase(tag, "a") && str_eat_prefix(rest, ">")) {
		buf_put_str(out, str_take_until(rest, "<"));
		buf_puts(out, "</a>");
	}
	buf_puts(out, "\n");
}

bool cut_python_page(const struct index *index, struct buf *out)
{
	struct str rest = str_trim(index->text), before;

	if (rest.len && *rest.ptr == '{')
		return cut_json(index, out);
	buf_puts(out, "<!DOCTYPE html>\n<html><body>\n");
	while (str_cut(rest, '<', &before, &rest)) {
		struct str tag = str_take(&rest, LETTERS);

		if (str_is_nocase(tag, "a") || str_is_nocase(tag, "base"))
			cut_tag(index, tag, &rest, out);
	}
	buf_puts(out, "</body></html>\n");
	return true;
}
