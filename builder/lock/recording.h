/*
 * A step's recording as a lock holds it. Each file that the step took is a pin with a URL. One more
 * pin names the list of all its answers, which lies in the lock's folder with the small ones. Its
 * version is the step's id.
 */
#pragma once

#include "builder/state.h"
#include "mirrors/recorder/answer.h"

#define MAX_KEPT_SIZE (32 * MIB)

struct recording {
	struct digest digest; /* of the list; unset for a step that asked for nothing */
	struct answers answers;
	struct pins pins; /* of its files */
};

/* The id of the stage's next step, which stays the same wherever that command is moved. */
const char *recording_claim_id(struct image_state *state, const char *text);
/* The start of @text, on one line. */
const char *recording_title(struct arena *arena, const char *text);

/* Without its stage and platforms. */
struct pin recording_pin_of(struct arena *arena, const struct answer *answer);

/* Both put the kept answers in the store. @lock is one stage's, or a whole one for the second. */
MUST_CHECK bool recording_find(struct arena *arena, const struct store *store,
			       const struct lock *lock, const struct platform *platform,
			       const char *id, struct recording *out, struct error *err);
MUST_CHECK bool recording_load(struct arena *arena, const struct store *store,
			       const struct lock *lock, const struct pin *pin,
			       struct recording *out, struct error *err);
/* Puts the other answers there. */
MUST_CHECK bool recording_fetch(const struct build_context *ctx, const struct recording *recording,
				struct error *err);

/* Where a lock's @folder has @blob. Reading fails with FAULT_REJECTED if that is another file. */
const char *kept_path(struct arena *arena, const char *folder, const struct blob *blob);
MUST_CHECK bool kept_read(struct arena *arena, const char *folder, const struct blob *blob,
			  struct str *out, struct error *err);

/* Those of all the steps, from the folder. */
MUST_CHECK bool recordings_read_answers(struct arena *arena, const struct lock *lock,
					struct answers *out, struct error *err);
/* Adds a sentence if the folder lacks one of them. */
void recordings_check_folder(struct arena *arena, const struct lock *lock, struct strings *reasons);
