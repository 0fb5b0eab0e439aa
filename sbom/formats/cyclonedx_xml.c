#include "sbom/formats/translate.h"

#include "base/memory/buf.h"
#include "base/xml.h"

#define MAX_DEPTH 200

enum shape {
	SHAPE_TEXT,	  /* a string, as a member */
	SHAPE_OBJECT,	  /* an object of its attributes and children, as a member */
	SHAPE_LIST,	  /* an array, as a member */
	SHAPE_ITEM,	  /* such an object, in its parent's array */
	SHAPE_REPEATED,	  /* the same, where the XML has no element for the array */
	SHAPE_CHOICE,	  /* an item that holds the object under its name: {"license": {…}} */
	SHAPE_DEPENDENCY, /* JSON has a flat list where these nest */
};

struct rule {
	const char *parent, *name;
	enum shape shape;
	const char *key;      /* in JSON, where that is not its name */
	const char *text_key; /* for the text of an element that becomes an object */
};

static const struct rule rules[] = {
	{ "bom", "components", SHAPE_LIST },
	{ "bom", "compositions", SHAPE_LIST },
	{ "bom", "dependencies", SHAPE_LIST },
	{ "bom", "metadata", SHAPE_OBJECT },
	{ "bom", "services", SHAPE_LIST },
	{ "component", "author", SHAPE_TEXT },
	{ "component", "components", SHAPE_LIST },
	{ "component", "description", SHAPE_TEXT },
	{ "component", "externalReferences", SHAPE_LIST },
	{ "component", "group", SHAPE_TEXT },
	{ "component", "hashes", SHAPE_LIST },
	{ "component", "licenses", SHAPE_LIST },
	{ "component", "name", SHAPE_TEXT },
	{ "component", "properties", SHAPE_LIST },
	{ "component", "publisher", SHAPE_TEXT },
	{ "component", "purl", SHAPE_TEXT },
	{ "component", "supplier", SHAPE_OBJECT },
	{ "component", "version", SHAPE_TEXT },
	{ "component", "versionRange", SHAPE_TEXT },
	{ "components", "component", SHAPE_ITEM },
	{ "composition", "aggregate", SHAPE_TEXT },
	{ "compositions", "composition", SHAPE_ITEM },
	{ "contact", "email", SHAPE_TEXT },
	{ "dependencies", "dependency", SHAPE_DEPENDENCY },
	{ "dependency", "dependency", SHAPE_DEPENDENCY },
	{ "externalReferences", "reference", SHAPE_ITEM },
	{ "hashes", "hash", SHAPE_ITEM, .text_key = "content" },
	{ "license", "id", SHAPE_TEXT },
	{ "license", "name", SHAPE_TEXT },
	{ "license", "url", SHAPE_TEXT },
	{ "licenses", "expression", SHAPE_ITEM, .text_key = "expression" },
	{ "licenses", "expression-detailed", SHAPE_ITEM },
	{ "licenses", "license", SHAPE_CHOICE },
	{ "metadata", "component", SHAPE_OBJECT },
	{ "metadata", "timestamp", SHAPE_TEXT },
	{ "metadata", "tools", SHAPE_OBJECT },
	{ "properties", "property", SHAPE_ITEM, .text_key = "value" },
	{ "reference", "url", SHAPE_TEXT },
	{ "service", "services", SHAPE_LIST },
	{ "services", "service", SHAPE_ITEM },
	{ "supplier", "contact", SHAPE_REPEATED },
	{ "supplier", "name", SHAPE_TEXT },
	{ "tool", "name", SHAPE_TEXT },
	{ "tools", "components", SHAPE_LIST },
	{ "tools", "tool", SHAPE_REPEATED, .key = "components" },
};

/* The attributes that the reader looks at. */
static const char *const kept_attributes[] = { "alg", "bom-ref", "expression", "ref", "type" };

struct open_element {
	const struct rule *rule;
	cJSON *json; /* NULL for a string, which is made when the element ends */
};

struct parsing {
	XML_Parser parser;
	struct error *err;
	bool has_failed;
	cJSON *document;
	struct open_element open[MAX_DEPTH];
	size_t depth, skipped_depth, kept;
	struct buf text;
};

static void parsing_release(struct parsing *parsing)
{
	XML_ParserFree(parsing->parser);
	json_release(&parsing->document);
	buf_release(&parsing->text);
}

static void stop(struct parsing *parsing)
{
	parsing->has_failed = true;
	XML_StopParser(parsing->parser, false);
}

static cJSON *object_of(const struct rule *rule, const char **attributes)
{
	cJSON *object = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_LEN(kept_attributes); i++)
		if (!streq(kept_attributes[i], rule->text_key))
			json_add(object, kept_attributes[i],
				 json_string(xml_attribute(attributes, kept_attributes[i])));
	if (streq(rule->name, "property"))
		json_add(object, "name", json_string(xml_attribute(attributes, "name")));
	return object;
}

/* Adds the element to the document, and returns what its children go into. */
static cJSON *place(struct parsing *parsing, const struct rule *rule, const char **attributes)
{
	cJSON *parent = parsing->open[parsing->depth - 1].json;
	const char *key = rule->key ?: rule->name;

	if (rule->shape == SHAPE_TEXT)
		return NULL;
	if (rule->shape == SHAPE_LIST)
		return json_array_member(parent, key);
	cJSON *object = object_of(rule, attributes);

	switch (rule->shape) {
	case SHAPE_OBJECT:
		json_add(parent, key, object);
		break;
	case SHAPE_REPEATED:
		json_append(json_array_member(parent, key), object);
		break;
	case SHAPE_CHOICE:
		json_append(parent, JSON_OBJECT({ key, object }));
		break;
	case SHAPE_DEPENDENCY:
		if (cJSON_IsObject(parent))
			json_append(json_array_member(parent, "dependsOn"),
				    json_string(json_text(object, "ref")));
		json_append(json_get(parsing->document, "dependencies"), object);
		break;
	default:
		json_append(parent, object);
	}
	return object;
}

static const struct rule *find_rule(const char *parent, const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (streq(rules[i].name, name) && streq(rules[i].parent, parent))
			return &rules[i];
	return NULL;
}

static bool open_root(struct parsing *parsing, struct str namespace, const char *name,
		      struct error *err)
{
	static const struct rule root = { .name = "bom" };

	if (!streq(name, "bom") || !str_eat_prefix(&namespace, CYCLONEDX_NAMESPACE))
		return fail(err, FAULT_INPUT,
			    "the root is <%s>, not <bom> in CycloneDX's namespace", name);
	parsing->document =
		JSON_OBJECT({ "bomFormat", json_string("CycloneDX") },
			    { "specVersion", json_stringf("%.*s", STR_ARG(namespace)) });
	parsing->open[parsing->depth++] =
		(struct open_element){ .rule = &root, .json = parsing->document };
	return true;
}

static bool open_child(struct parsing *parsing, struct str namespace, const char *name,
		       const char **attributes, struct error *err)
{
	const struct open_element *parent = &parsing->open[parsing->depth - 1];
	/* Any element may hold extensions, in namespaces of their own. */
	bool is_extension = namespace.len && !str_eat_prefix(&namespace, CYCLONEDX_NAMESPACE);
	const struct rule *rule = is_extension ? NULL : find_rule(parent->rule->name, name);

	/* A package may be what is misplaced or misspelled, so it cannot be passed over. */
	if (!rule && !is_extension &&
	    (streq(name, "component") || streq(parent->rule->name, "components")))
		return fail(err, FAULT_INPUT, "<%s> does not belong in <%s>", name,
			    parent->rule->name);
	if (!rule) {
		parsing->skipped_depth = 1;
		return true;
	}
	if (++parsing->kept > TRANSLATE_MAX_ITEMS)
		return fail(err, FAULT_INPUT, "there are more than %d elements",
			    TRANSLATE_MAX_ITEMS);
	if ((rule->shape == SHAPE_TEXT || rule->shape == SHAPE_OBJECT) &&
	    json_get(parent->json, name))
		return fail(err, FAULT_INPUT, "<%s> has a second <%s>", parent->rule->name, name);
	cJSON *json = place(parsing, rule, attributes);

	parsing->open[parsing->depth++] = (struct open_element){ .rule = rule, .json = json };
	buf_truncate(&parsing->text, 0);
	return true;
}

static bool open_element(struct parsing *parsing, const char *qualified, const char **attributes,
			 struct error *err)
{
	const char *space = strrchr(qualified, ' '), *name = space ? space + 1 : qualified;
	struct str namespace = { qualified, space ? space - qualified : 0 };

	if (parsing->depth + parsing->skipped_depth == MAX_DEPTH)
		return fail(err, FAULT_INPUT, "the elements are nested more than %d deep",
			    MAX_DEPTH);
	if (parsing->skipped_depth) {
		parsing->skipped_depth++;
		return true;
	}
	if (!parsing->depth)
		return open_root(parsing, namespace, name, err);
	return open_child(parsing, namespace, name, attributes, err);
}

static void on_start(void *context, const char *name, const char **attributes)
{
	struct parsing *parsing = context;

	if (!open_element(parsing, name, attributes, parsing->err))
		stop(parsing);
}

static void on_text(void *context, const char *text, int len)
{
	struct parsing *parsing = context;

	if (!parsing->skipped_depth)
		buf_append(&parsing->text, text, len);
}

static void on_end(void *context, const char *name UNUSED)
{
	struct parsing *parsing = context;

	/* expat still ends an empty element at which it was told to stop. */
	if (parsing->has_failed)
		return;
	if (parsing->skipped_depth) {
		parsing->skipped_depth--;
		return;
	}
	const struct open_element *element = &parsing->open[--parsing->depth];
	const struct rule *rule = element->rule;
	struct str text = str_trim(buf_str(&parsing->text));

	if (!element->json)
		json_add(element[-1].json, rule->name, json_stringf("%.*s", STR_ARG(text)));
	else if (rule->text_key)
		json_add(element->json, rule->text_key, json_stringf("%.*s", STR_ARG(text)));
}

/* Its entities could stand for text that is elsewhere, or for far more text than there is. */
static void on_doctype(void *context, const char *name UNUSED, const char *system_id UNUSED,
		       const char *public_id UNUSED, int has_subset UNUSED)
{
	struct parsing *parsing = context;

	error_set(parsing->err, FAULT_INPUT, "CycloneDX has no DOCTYPE; remove it");
	stop(parsing);
}

bool cyclonedx_from_xml(struct str text, cJSON **out, struct error *err)
{
	/* The text is UTF-8 by now, whatever encoding its declaration says that it was saved in. */
	AUTO(parsing) parsing = { .parser = XML_ParserCreateNS("UTF-8", ' '), .err = err };

	if (!parsing.parser)
		out_of_memory();
	XML_SetUserData(parsing.parser, &parsing);
	XML_SetElementHandler(parsing.parser, on_start, on_end);
	XML_SetCharacterDataHandler(parsing.parser, on_text);
	XML_SetStartDoctypeDeclHandler(parsing.parser, on_doctype);
	if (!xml_parse(parsing.parser, text)) {
		if (!parsing.has_failed)
			error_set(err, FAULT_INPUT, "%s", xml_error_text(parsing.parser));
		return fail_within(err, "CycloneDX XML, line %lu", xml_error_line(parsing.parser));
	}
	*out = parsing.document;
	parsing.document = NULL;
	return true;
}
