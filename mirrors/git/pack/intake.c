#include "mirrors/git/pack/intake.h"

#include "base/io/file.h"

#include <fcntl.h>

bool git_intake_begin(struct arena *arena, const struct store *store, struct git_intake *intake,
		      struct error *err)
{
	if (!store_scratch_folder(arena, store, &intake->folder, err))
		return false;
	int status = git_repository_init(&intake->repository, intake->folder, true)
		?: git_repository_odb(&intake->database, intake->repository)
		?: git_odb_write_pack(&intake->pack, intake->database, NULL, NULL);

	return git_succeeded(status, FAULT_SYSTEM, err);
}

bool git_intake_write(void *context, const void *bytes, size_t len, struct error *err)
{
	struct git_intake *intake = context;

	return git_succeeded(intake->pack->append(intake->pack, bytes, len, &intake->progress),
			     FAULT_UNAVAILABLE, err);
}

bool git_intake_end(struct git_intake *intake, struct error *err)
{
	int status = intake->pack->commit(intake->pack, &intake->progress)
			     ?: git_odb_refresh(intake->database);

	return git_succeeded(status, FAULT_UNAVAILABLE, err);
}

void git_intake_release(struct git_intake *intake)
{
	if (intake->pack)
		intake->pack->free(intake->pack);
	git_odb_free(intake->database);
	git_repository_free(intake->repository);
	if (intake->folder)
		file_remove_all(AT_FDCWD, intake->folder);
}
