#include "sbom/formats/translate.h"

#define TEXT_START "<text>"
#define TEXT_END "</text>"

enum section {
	SECTION_DOCUMENT,
	SECTION_PACKAGE,
	SECTION_FILE,
	SECTION_SNIPPET,
	SECTION_LICENSE,
	SECTIONS,
	SECTION_CURRENT, /* whichever began last */
};

struct parsing {
	cJSON *latest[SECTIONS]; /* the first is the document, which owns the others */
	enum section current;
	size_t kept;
};

/* Makes a value of several words into an element of an array. NULL if it is malformed. */
typedef cJSON *item_parser(struct str value);

static cJSON *string_of(struct str text)
{
	return json_stringf("%.*s", STR_ARG(text));
}

static cJSON *three_words(struct str value, const char *first, const char *second,
			  const char *third)
{
	struct str words[3];

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (!str_next_word(&value, &words[i]))
			return NULL;
	return JSON_OBJECT({ first, string_of(words[0]) }, { second, string_of(words[1]) },
			   { third, string_of(words[2]) });
}

static cJSON *parse_reference(struct str value)
{
	return three_words(value, "referenceCategory", "referenceType", "referenceLocator");
}

static cJSON *parse_relationship(struct str value)
{
	return three_words(value, "spdxElementId", "relationshipType", "relatedSpdxElement");
}

static cJSON *parse_checksum(struct str value)
{
	struct str algorithm, hex;

	if (!str_cut(value, ':', &algorithm, &hex))
		return NULL;
	return JSON_OBJECT({ "algorithm", string_of(str_trim(algorithm)) },
			   { "checksumValue", string_of(str_trim(hex)) });
}

static const struct tag {
	const char *name;
	enum section section;
	const char *key;
	const char *begins;	 /* the document's array to which it adds a section */
	item_parser *parse_item; /* if it may be repeated */
} tags[] = {
	{ "SPDXVersion", SECTION_DOCUMENT, "spdxVersion" },
	{ "DocumentName", SECTION_DOCUMENT, "name" },
	{ "Created", SECTION_DOCUMENT, "created" },
	{ "Creator", SECTION_DOCUMENT, "creators", .parse_item = string_of },
	{ "Relationship", SECTION_DOCUMENT, "relationships", .parse_item = parse_relationship },
	{ "SPDXID", SECTION_CURRENT, "SPDXID" },

	{ "PackageName", SECTION_PACKAGE, "name", .begins = "packages" },
	{ "PackageVersion", SECTION_PACKAGE, "versionInfo" },
	{ "PackageSupplier", SECTION_PACKAGE, "supplier" },
	{ "PackageOriginator", SECTION_PACKAGE, "originator" },
	{ "PackageHomePage", SECTION_PACKAGE, "homepage" },
	{ "PackageSourceInfo", SECTION_PACKAGE, "sourceInfo" },
	{ "PackageLicenseDeclared", SECTION_PACKAGE, "licenseDeclared" },
	{ "PackageLicenseConcluded", SECTION_PACKAGE, "licenseConcluded" },
	{ "PackageSummary", SECTION_PACKAGE, "summary" },
	{ "PackageComment", SECTION_PACKAGE, "comment" },
	{ "PrimaryPackagePurpose", SECTION_PACKAGE, "primaryPackagePurpose" },
	{ "PackageChecksum", SECTION_PACKAGE, "checksums", .parse_item = parse_checksum },
	{ "ExternalRef", SECTION_PACKAGE, "externalRefs", .parse_item = parse_reference },

	{ "FileName", SECTION_FILE, "fileName", .begins = "files" },
	{ "SnippetSPDXID", SECTION_SNIPPET, "SPDXID", .begins = "snippets" },
	{ "LicenseID", SECTION_LICENSE, "licenseId", .begins = "hasExtractedLicensingInfos" },
	{ "LicenseName", SECTION_LICENSE, "name" },
};

static const struct tag *find_tag(struct str name)
{
	for (size_t i = 0; i < ARRAY_LEN(tags); i++)
		if (str_is_nocase(name, tags[i].name))
			return &tags[i];
	return NULL;
}

static bool add_value(struct parsing *parsing, const struct tag *tag, struct str value,
		      struct error *err)
{
	if (tag->begins) {
		parsing->current = tag->section;
		parsing->latest[tag->section] = cJSON_CreateObject();
		json_append(json_array_member(parsing->latest[SECTION_DOCUMENT], tag->begins),
			    parsing->latest[tag->section]);
	}
	cJSON *owner =
		parsing->latest[tag->section == SECTION_CURRENT ? parsing->current : tag->section];

	if (!owner)
		return fail(err, FAULT_INPUT, "%s comes before any %s", tag->name,
			    tag->section == SECTION_PACKAGE ? "PackageName" : "LicenseID");
	if (tag->parse_item) {
		cJSON *item = tag->parse_item(value);

		if (!item)
			return fail(err, FAULT_INPUT, "%s is incomplete", tag->name);
		json_append(json_array_member(owner, tag->key), item);
		return true;
	}
	/* One package would otherwise swallow the next, or one document another. */
	if (json_get(owner, tag->key)) {
		fail(err, FAULT_INPUT, "%s is repeated", tag->name);
		return fail_hint(err, "give one document, and begin each package with PackageName");
	}
	json_add(owner, tag->key, string_of(value));
	return true;
}

/* Takes the rest of the line, or a <text> of any number of lines. */
static bool take_value(struct str *rest, struct str *value, struct error *err)
{
	str_take(rest, " \t");
	if (!str_eat_prefix(rest, TEXT_START)) {
		*value = str_trim(str_take_until(rest, "\n"));
		return true;
	}
	const char *end = memmem(rest->ptr, rest->len, TEXT_END, strlen(TEXT_END));

	if (!end)
		return fail(err, FAULT_INPUT,
			    TEXT_START " is never closed; is the file cut short?");
	*value = (struct str){ rest->ptr, end - rest->ptr };
	*rest = str_skip(*rest, value->len + strlen(TEXT_END));
	return true;
}

static bool take_field(struct parsing *parsing, struct str *rest, struct error *err)
{
	struct str name = str_take(rest, LETTERS DIGITS), value;

	str_take(rest, " \t");
	if (!name.len || !str_eat_prefix(rest, ":")) {
		fail(err, FAULT_INPUT, "expected \"Tag: value\"");
		return fail_hint(err, "put a value of several lines between " TEXT_START
				      " and " TEXT_END);
	}
	if (!take_value(rest, &value, err))
		return false;
	const struct tag *tag = find_tag(name);

	if (!tag)
		return true;
	if (++parsing->kept > TRANSLATE_MAX_ITEMS)
		return fail(err, FAULT_INPUT, "there are more than %d fields", TRANSLATE_MAX_ITEMS);
	return add_value(parsing, tag, value, err);
}

static size_t line_number(struct str text, const char *at)
{
	size_t number = 1;

	for (const char *byte = text.ptr; byte < at; byte++)
		number += *byte == '\n';
	return number;
}

bool spdx_from_tag_value(struct str text, cJSON **out, struct error *err)
{
	AUTO_JSON document = cJSON_CreateObject();
	struct parsing parsing = { .latest = { [SECTION_DOCUMENT] = document } };
	struct str rest = text;

	for (str_take(&rest, BLANKS); rest.len; str_take(&rest, BLANKS)) {
		const char *start = rest.ptr;

		if (*start == '#')
			str_take_until(&rest, "\n");
		else if (!take_field(&parsing, &rest, err))
			return fail_within(err, "SPDX tag-value, line %zu",
					   line_number(text, start));
	}
	if (!json_get(document, "spdxVersion"))
		return fail(err, FAULT_INPUT, "SPDX tag-value: there is no SPDXVersion line");
	json_add(document, "creationInfo",
		 JSON_OBJECT({ "created", cJSON_DetachItemFromObject(document, "created") },
			     { "creators", cJSON_DetachItemFromObject(document, "creators") }));
	*out = document;
	document = NULL;
	return true;
}
