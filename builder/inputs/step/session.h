/*
 * Recorded steps while a plan is being locked for one platform. A step keeps its old recording if
 * that still serves it. Otherwise it is run against the mirrors, with as many of the old answers
 * as it can succeed with, so that few pins move.
 */
#pragma once

#include "builder/inputs/step/indexes/index.h"
#include "builder/inputs/step/step.h"

#include <pthread.h>

struct recorded_step {
	const struct stage *stage;
	const char *id, *name;
	const char *text; /* its command, or the URL of a download */
	struct answers answers;
	struct strings secrets;
	bool is_fresh;	 /* some of them came from the mirrors, and are still whole */
	bool is_changed; /* fresh, or with fewer answers than before */
	enum cutting cutting;
};

enum session_phase {
	SESSION_RECORDING,
	SESSION_PROVING, /* every step must replay from the new lock, and take all of its files */
};

/* Stages run in parallel, so what changes is used only under the mutex. */
struct recording_session {
	const struct plan *plan;
	size_t first_stage; /* earlier ones are locked already */
	const struct fetcher *fetcher;
	const struct lock *old;
	bool update_all;
	struct strings updating;
	enum session_phase phase;
	bool accepts_unused_files;

	pthread_mutex_t mutex;
	struct arena arena;
	VEC(struct recorded_step) steps;
	struct strings refreshed; /* ids of steps whose apt indexes a later step needs whole */
	bool must_start_over;	  /* since one was added to those */
	struct recorded_step *unproven;
};

MUST_CHECK bool session_run(struct recording_session *session, struct image_state *state,
			    const struct step *step, const char *id, struct error *err);
/* Fills in @answer, which has its request. */
MUST_CHECK bool session_download(struct recording_session *session, struct image_state *state,
				 const char *id, struct answer *answer, struct error *err);
