/* What the readers of the two formats share. Others include reader.h. */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

struct reading {
	struct arena *arena;
	struct inventory *inventory;
	struct arena scratch;
	struct map places; /* from the document's own identifiers to indexes of components */
	const char *root;  /* the identifier of what the document describes, or NULL */
};

void reading_release(struct reading *reading);

/* Copies @stated, whose purl and version may be NULL, and completes it from its purl. */
void reading_add(struct reading *reading, const char *id, const struct component *stated);
/* Names the whole that the document describes. */
void reading_set_root(struct reading *reading, const char *id, const struct component *stated);
/* @text is the value of a FACT_GAP. */
void reading_add_gap(struct reading *reading, struct str text);
void reading_set_tool(struct reading *reading, const char *name);
/* Once every component is in. Unknown identifiers are passed over. */
void reading_link(struct reading *reading, const char *from, const char *to);
void reading_note_hash(struct reading *reading, struct component *component, const char *algorithm,
		       const char *hex);
uint64_t reading_size(const char *digits);

MUST_CHECK bool spdx_read(struct reading *reading, const cJSON *document, struct error *err);
MUST_CHECK bool cyclonedx_read(struct reading *reading, const cJSON *document, struct error *err);
