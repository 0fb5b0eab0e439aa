#include "mirrors/git/checkout.h"

#include "mirrors/git/archive.h"
#include "mirrors/git/pack/intake.h"

bool git_checkout_pack(const struct store *store, const struct blob *pack, const char *commit,
		       bool keeps_repository, uint64_t max_size, struct blob *out,
		       struct error *err)
{
	AUTO(isolated_library) library = git_isolate_library();
	AUTO(arena) scratch = { 0 };
	AUTO(git_intake) intake = { 0 };
	AUTO(store_writer) writer = { .store = store };
	const struct sink sink = { .write = git_intake_write, .context = &intake };
	git_oid id;

	if (!git_succeeded(git_oid_fromstr(&id, commit), FAULT_INPUT, err) ||
	    !git_intake_begin(&scratch, store, &intake, err))
		return false;
	if (!store_stream(store, pack, sink, err) || !git_intake_end(&intake, err))
		return false;
	struct git_archiving job = { .arena = &scratch,
				     .repository = intake.repository,
				     .writer = &writer,
				     .max_size = max_size };

	if (!git_archive_add_commit(&job, &id, err))
		return false;
	if (keeps_repository &&
	    !git_archive_add_history(&job, &id, &(struct git_history){ .depth = 1 }, err))
		return false;
	return git_archive_finish(&job, out, err);
}
