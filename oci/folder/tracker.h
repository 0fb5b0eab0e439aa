/*
 * Follows what commands do to a materialized tree, so that reading the folder back, and bringing it
 * to the next tree, cost only as much as changed. Both give what the long way would; where that is
 * not certain, the tracker says so and the caller takes the long way.
 *
 * The folder must be mounted with noatime, since reading would otherwise change it unseen.
 */
#pragma once

#include "oci/folder/folder.h"

struct tracker;

/* Just after folder_materialize(). NULL if this folder or tree cannot be tracked. */
struct tracker *tracker_start(const struct tree *tree, struct stamps *stamps,
			      const struct strings *skipped);
void tracker_free(struct tracker *tracker);

/* Before each command, and often while it runs. */
void tracker_begin(struct tracker *tracker);
void tracker_poll(struct tracker *tracker);
/*
 * After it, while the tree that it started from still lives. Takes the @stamps of what was touched.
 * A command that @may_have_linked files can have changed them under a name that nobody watches.
 */
void tracker_end(struct tracker *tracker, const struct tree *tree, struct stamps *stamps,
		 bool may_have_linked);

/* What the commands touched, for folder_scan(); or NULL. */
const struct folder_parts *tracker_touched(const struct tracker *tracker);
/* The parts to rewrite with folder_update(), so that the folder holds @tree; or NULL. */
const struct folder_parts *tracker_stale(struct arena *arena, const struct tracker *tracker,
					 const struct tree *tree);
/* After that update. If it fails, the tracker is of no more use. */
bool tracker_follow(struct tracker *tracker, const struct tree *tree,
		    const struct folder_parts *updated);
