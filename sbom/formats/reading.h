/* What the readers of the two formats share. Others include reader.h. */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

struct reading {
	struct arena *arena;
	struct inventory *inventory;
	struct arena scratch;
	struct map places;	  /* from the document's own identifiers to indexes of components */
	struct map defined;	  /* all of its identifiers, whatever they stand for */
	struct map license_names; /* the expression that each of its LicenseRef-s stands for */
	bool has_os, has_other_os;
	struct strings missing; /* the identifiers that it needs and does not define */
	const char *root;	/* the identifier of what the document describes, or NULL */
};

void reading_release(struct reading *reading);

/*
 * Copies @stated, whose purl and version may be NULL, and completes it from its purl. Its
 * ecosystem, if any, counts only when there is no usable purl.
 */
void reading_add(struct reading *reading, const char *id, const struct component *stated);
/* Makes room for those of the array @packages, which may be NULL. */
void reading_reserve(struct reading *reading, const cJSON *packages);
/* Names the whole that the document describes. */
void reading_set_root(struct reading *reading, const char *id, const struct component *stated);
/* @text is the value of a FACT_GAP. */
void reading_add_gap(struct reading *reading, struct str text);
/* Records that the document does not tell of every package, and why. */
void reading_note_partial(struct reading *reading, const char *reason);
void reading_set_os(struct reading *reading, const struct component *stated);
void reading_set_tool(struct reading *reading, const char *name);
/* Once every component is in. Unknown identifiers are passed over. */
void reading_link(struct reading *reading, const char *from, const char *to);
/* @id may be NULL. */
void reading_define(struct reading *reading, const char *id);
/* Once all are defined: notes it if the document speaks of @id and does not hold it. */
void reading_expect(struct reading *reading, const char *id);
/* Last of all. @list is the document's list of packages, or NULL. */
void reading_finish(struct reading *reading, const cJSON *list);
/* Whether @purl, which may be NULL, is of a kind that can have advisories. */
bool reading_is_package_purl(const char *purl);
void reading_note_hash(struct reading *reading, struct component *component, const char *algorithm,
		       const char *hex);
uint64_t reading_size(const char *digits);

MUST_CHECK bool spdx_read(struct reading *reading, const cJSON *document, struct error *err);
MUST_CHECK bool cyclonedx_read(struct reading *reading, const cJSON *document, struct error *err);
