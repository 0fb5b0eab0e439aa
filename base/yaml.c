#include "base/yaml.h"

#include "base/memory/map.h"

#include <yaml.h>

#define MAX_DEPTH 64
#define MAX_VALUES 2000000

struct yaml_reader {
	struct arena *arena;
	const char *file;
	yaml_parser_t parser;
	yaml_event_t event;
	struct map anchors;
	size_t values;
};

static void yaml_reader_release(struct yaml_reader *reader)
{
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
}

static struct toml node_at(const struct yaml_reader *reader, yaml_mark_t mark)
{
	return (struct toml){ .file = reader->file,
			      .line = mark.line + 1,
			      .column = mark.column + 1 };
}

static bool advance(struct yaml_reader *reader, struct error *err)
{
	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return true;
	const struct toml place = node_at(reader, reader->parser.problem_mark);
	const char *problem = reader->parser.problem ?: "out of memory";

	toml_fail(&place, err, "not YAML: %s", problem);
	if (strstr(problem, "tab") || strstr(problem, "cannot start any token"))
		return fail_hint(err, "indent with spaces, not tabs, and quote a value that starts "
				      "with a symbol");
	return fail_hint(err,
			 "line up the items of each list, and quote a value that holds \": \"");
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct toml *)a)->key, ((const struct toml *)b)->key);
}

static bool sort_members(struct toml *mapping, struct error *err)
{
	vec_sort(mapping, compare_keys);
	for (size_t i = 1; i < mapping->len; i++)
		if (streq(mapping->items[i - 1].key, mapping->items[i].key))
			return toml_fail(&mapping->items[i], err, "the key \"%s\" is repeated",
					 mapping->items[i].key);
	return true;
}

static bool read_node(struct yaml_reader *reader, unsigned depth, struct toml *out,
		      struct error *err);

static bool read_member(struct yaml_reader *reader, unsigned depth, struct toml *out,
			struct error *err)
{
	struct toml key;

	if (!read_node(reader, depth, &key, err))
		return false;
	if (key.type != TOML_STRING)
		return toml_fail(&key, err, "a key must be plain text");
	if (!advance(reader, err) || !read_node(reader, depth, out, err))
		return false;
	out->key = key.string;
	out->line = key.line;
	out->column = key.column;
	return true;
}

static bool read_collection(struct yaml_reader *reader, unsigned depth, struct toml *out,
			    struct error *err)
{
	const bool is_mapping = out->type == TOML_TABLE;
	VEC(struct toml) items = { 0 };

	if (depth >= MAX_DEPTH)
		return toml_fail(out, err, "values are nested more than %d deep", MAX_DEPTH);
	while (advance(reader, err)) {
		struct toml item;

		if (reader->event.type ==
		    (is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
			out->items = items.items;
			out->len = items.len;
			return !is_mapping || sort_members(out, err);
		}
		if (!(is_mapping ? read_member : read_node)(reader, depth + 1, &item, err))
			return false;
		vec_push(reader->arena, &items, item);
	}
	return false;
}

static bool read_scalar(const struct yaml_reader *reader, struct toml *out, struct error *err)
{
	const size_t len = reader->event.data.scalar.length;

	out->type = TOML_STRING;
	out->string = arena_copy(reader->arena, reader->event.data.scalar.value, len);
	return strlen(out->string) == len || toml_fail(out, err, "text cannot hold a NUL");
}

static bool read_alias(const struct yaml_reader *reader, struct toml *out, struct error *err)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	const struct toml *target = map_get(&reader->anchors, name);

	if (!target)
		return toml_fail(out, err, "there is no anchor \"%s\"", name);
	*out = *target;
	return true;
}

/* From the event that begins it to the one that ends it. */
static bool read_node(struct yaml_reader *reader, unsigned depth, struct toml *out,
		      struct error *err)
{
	const yaml_event_t *event = &reader->event;
	const yaml_char_t *named = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
				   : event->type == YAML_MAPPING_START_EVENT
					   ? event->data.mapping_start.anchor
					   : event->data.sequence_start.anchor;

	*out = node_at(reader, event->start_mark);
	if (++reader->values > MAX_VALUES)
		return toml_fail(out, err, "there are more than %d values", MAX_VALUES);
	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(reader, out, err);
	const char *anchor = arena_strdup(reader->arena, (const char *)named);

	out->type = event->type == YAML_MAPPING_START_EVENT ? TOML_TABLE : TOML_ARRAY;
	if (event->type == YAML_SCALAR_EVENT ? !read_scalar(reader, out, err)
					     : !read_collection(reader, depth, out, err))
		return false;
	if (anchor)
		map_put(reader->arena, &reader->anchors, anchor,
			arena_copy(reader->arena, out, sizeof(*out)));
	return true;
}

bool yaml_parse(struct arena *arena, const char *file, struct str text, struct toml *out,
		struct error *err)
{
	AUTO(yaml_reader) reader = { .arena = arena, .file = file };
	bool has_document = false;

	*out = node_at(&reader, (yaml_mark_t){ 0 });
	if (!yaml_parser_initialize(&reader.parser))
		out_of_memory();
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)(text.ptr ?: ""),
				     text.len);
	while (advance(&reader, err)) {
		const struct toml place = node_at(&reader, reader.event.start_mark);

		if (reader.event.type == YAML_STREAM_END_EVENT)
			return true;
		if (reader.event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (has_document)
			return toml_fail(&place, err, "a second document starts here");
		has_document = true;
		if (!advance(&reader, err) || !read_node(&reader, 0, out, err))
			return false;
	}
	return false;
}

const struct toml *yaml_member(const struct toml *mapping, const char *key, enum toml_type type)
{
	static const struct toml empty;
	const struct toml *member = toml_get(mapping, key);

	return member && member->type == type ? member : &empty;
}
