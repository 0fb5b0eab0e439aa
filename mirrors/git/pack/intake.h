/* A bare repository in scratch that takes in one pack. Only mirrors/git includes this. */
#pragma once

#include "mirrors/git/library.h"

struct git_intake {
	const char *folder;
	git_repository *repository;
	git_odb *database;
	git_odb_writepack *pack;
	git_indexer_progress progress;
};

MUST_CHECK bool git_intake_begin(struct arena *arena, const struct store *store,
				 struct git_intake *intake, struct error *err);
/* A sink's function. */
MUST_CHECK bool git_intake_write(void *intake, const void *bytes, size_t len, struct error *err);
/* The repository then has the pack's objects. */
MUST_CHECK bool git_intake_end(struct git_intake *intake, struct error *err);
void git_intake_release(struct git_intake *intake);
