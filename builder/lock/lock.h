/* The lock: every input of a recipe, pinned by hash. docs/reference/lock.md describes the file. */
#pragma once

#include "base/digest.h"
#include "builder/format.h"
#include "oci/image/platform.h"

/* The ecosystem of the pin that names a step's answers. builder/lock/recording.h has the rest. */
#define RECORDING "recording"
#define LOCK_FOLDER_SUFFIX ".d"
#define LOCK_HEADING "# Written by imgbuild."

struct pin {
	const char *ecosystem, *name, *version;
	struct platforms platforms;
	const char *mirror; /* its name, never its host; "" for what is built and not fetched */
	const char *path;   /* beneath the mirror's URL */
	struct blob file;
	struct strings attributes; /* "key=value": what else its ecosystem needs */
	const char *stage;	   /* NULL for the last */
	const char *url; /* in place of the mirror and path, for what a recorded step asked for;
			    else NULL */
};

struct pins {
	VEC_OF(struct pin);
};

/* What one operation asked for when it was last resolved. */
struct request {
	const char *key;
	struct strings lines;
	const char *stage; /* NULL for the last */
};

struct lock {
	unsigned format; /* zero only in a lock that was never resolved */
	int64_t epoch;
	struct strings compressors; /* the codec_identity() of each, where it was resolved */
	struct platforms platforms;
	VEC(struct request) requests;
	struct pins pins;
	const char *folder; /* beside its file, for what recordings keep */
};

/* NULL if absent. Setting NULL or "" leaves the attribute out. */
const char *pin_get(const struct pin *pin, const char *key);
void pin_set(struct arena *arena, struct pin *pin, const char *key, const char *value);

bool pin_is_fetched(const struct pin *pin);
/* True for a file that a step took, and for the list of a step's answers. */
bool pin_is_recorded(const struct pin *pin);

/* The same lock with only the requests and pins of one stage. */
const struct lock *lock_of_stage(struct arena *arena, const struct lock *lock, const char *stage);
/* The pins of one ecosystem, for @platform or, if that is NULL, for any; none with a URL. */
struct pins lock_select(struct arena *arena, const struct lock *lock, const char *ecosystem,
			const struct platform *platform);
/* The first pin with that name, or NULL. */
const struct pin *pins_find(const struct pins *pins, const char *name);
/* The first with that key, in any stage. */
const struct request *lock_request(const struct lock *lock, const char *key);

/* Sorts the pins, and makes one of those that differ only in their platforms. */
void lock_settle(struct arena *arena, struct lock *lock);

/* @text comes from text_decode(); @file is only for messages. */
MUST_CHECK bool lock_parse(struct arena *arena, const char *file, struct str text, struct lock *out,
			   struct error *err);
struct str lock_format(struct arena *arena, const struct lock *lock);

/* An addition has no `from` and a removal no `to`. */
struct pin_change {
	const struct pin *from, *to;
};

/* The pin as it is now, or as it was if it is gone. */
const struct pin *pin_change_subject(const struct pin_change *change);

struct pin_changes {
	VEC_OF(struct pin_change);
};

/* One change for each package, however many platforms share it. */
struct pin_changes lock_changes(struct arena *arena, const struct lock *old,
				const struct lock *new);
