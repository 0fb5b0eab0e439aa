/* Running a recorded step with nothing but its recording. */
#pragma once

#include "builder/inputs/step/run.h"
#include "builder/lock/recording.h"

/* A failure's hint is the command that locks again. */
MUST_CHECK bool replay(struct image_state *state, const struct step *step,
		       const struct recording *recording, struct error *err);

/*
 * The same for locking, which must know what the step asks for today. *@needed is all of the
 * recording's answers if the step took every file among them, and otherwise those that it used.
 */
MUST_CHECK bool replay_observed(struct image_state *state, const struct step *step,
				const struct recording *recording, struct answers *needed,
				struct error *err);

/* True if replay_observed() has seen this very run take every file, so that it is cached. */
bool replay_is_known(const struct image_state *state, const struct step *step,
		     const struct recording *recording);
/* Applies and caches @result, which such a run gave. */
MUST_CHECK bool replay_remember(struct image_state *state, const struct step *step,
				const struct recording *recording, struct tree *result,
				struct error *err);
