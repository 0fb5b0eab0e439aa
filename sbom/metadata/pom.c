#include "sbom/metadata/pom.h"

#include "base/memory/buf.h"
#include "base/xml.h"
#include "sbom/licenses/license.h"

#define LICENSE_PATH "/project/licenses/license"

const char *pom_property(struct arena *arena, struct str text, const char *key)
{
	str_eat_prefix(&text, "\xef\xbb\xbf");
	for (struct str line; str_next_line(&text, &line);) {
		line = str_trim(line);
		if (!str_is(str_take_until(&line, "=: \t"), key))
			continue;
		str_take(&line, "=: \t");
		return line.len ? str_dup(arena, line) : NULL;
	}
	return NULL;
}

struct pom_reading {
	XML_Parser parser;
	struct arena scratch;
	struct buf path, name, url;
	struct strings licenses;
};

static void pom_reading_release(struct pom_reading *reading)
{
	XML_ParserFree(reading->parser);
	arena_release(&reading->scratch);
	buf_release(&reading->path);
	buf_release(&reading->name);
	buf_release(&reading->url);
}

static void on_start(void *context, const char *name, const char **attributes UNUSED)
{
	struct pom_reading *reading = context;

	buf_printf(&reading->path, "/%s", name);
}

static void on_text(void *context, const char *text, int len)
{
	struct pom_reading *reading = context;

	if (str_is(buf_str(&reading->path), LICENSE_PATH "/name"))
		buf_append(&reading->name, text, len);
	else if (str_is(buf_str(&reading->path), LICENSE_PATH "/url"))
		buf_append(&reading->url, text, len);
}

static const char *take_text(struct arena *arena, struct buf *buf)
{
	struct str text = str_trim(buf_str(buf));
	const char *copy = text.len ? str_dup(arena, text) : NULL;

	buf_truncate(buf, 0);
	return copy;
}

static void on_end(void *context, const char *name)
{
	struct pom_reading *reading = context;
	struct arena *scratch = &reading->scratch;

	if (str_is(buf_str(&reading->path), LICENSE_PATH)) {
		const char *license =
			license_of_name_or_url(scratch, take_text(scratch, &reading->name),
					       take_text(scratch, &reading->url));

		if (license)
			strings_push(scratch, &reading->licenses, license);
	}
	buf_truncate(&reading->path, reading->path.len - strlen(name) - 1);
}

const char *pom_license(struct arena *arena, struct str text)
{
	AUTO(pom_reading) reading = { .parser = XML_ParserCreate(NULL) };

	if (!reading.parser)
		out_of_memory();
	XML_SetUserData(reading.parser, &reading);
	XML_SetElementHandler(reading.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reading.parser, on_text);
	if (!xml_parse(reading.parser, text))
		return NULL;
	/* Maven's reference says that a user may choose any one of them. */
	return arena_strdup(arena, license_join(&reading.scratch, &reading.licenses, "OR"));
}
