#include "builder/inputs/input.h"

#include <inttypes.h>
#include <unistd.h>

extern const struct input base_input, apt_input, python_input, npm_input, user_input, file_input,
	download_input, git_input, run_input, contract_input, check_input;

const struct input *const inputs[] = {
	&base_input,	 &apt_input, &python_input, &npm_input,	     &user_input,  &file_input,
	&download_input, &git_input, &run_input,    &contract_input, &check_input,
};
const size_t input_count = ARRAY_LEN(inputs);

bool resolution_may_move(const struct resolution *resolution, const char *name)
{
	return resolution->update_all || strings_contain(&resolution->updating, name);
}

static bool fetch_file(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct fetch wanted = { pin->mirror, pin->path, .expected = pin->file };
	AUTO(arena) scratch = { 0 };
	struct fetched fetched;

	return fetch(&scratch, fetcher, &wanted, &fetched, err);
}

/* Readers trust the pin's size, so an edited one would cut a cached file short. */
static bool check_size(const struct store *store, const struct pin *pin, struct error *err)
{
	uint64_t size;

	if (!store_blob_size(store, &pin->file.digest, &size, err))
		return false;
	return size == pin->file.size ||
	       fail(err, FAULT_REJECTED,
		    "the lock says %" PRIu64 " bytes, but the file has %" PRIu64, pin->file.size,
		    size);
}

bool input_fetch(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	bool (*get)(const struct fetcher *, const struct pin *, struct error *) = fetch_file;

	for (size_t i = 0; i < input_count; i++)
		if (inputs[i]->fetch && streq(inputs[i]->ecosystem, pin->ecosystem))
			get = inputs[i]->fetch;
	if ((store_has(fetcher->store, &pin->file.digest) || get(fetcher, pin, err)) &&
	    check_size(fetcher->store, pin, err))
		return true;
	if (!err->hint && err->fault != FAULT_SYSTEM)
		error_set_hint(
			err,
			"if the mirror dropped or replaced it, add a vendor folder or snapshot to "
			"its urls, or move the pin with `imgbuild lock RECIPE --update %s`",
			pin->name);
	return fail_within(err, "package \"%s\" %s", pin->name, pin->version);
}

bool input_fail_unpinned(const struct recipe *recipe, const char *name, struct error *err)
{
	fail(err, FAULT_INPUT, "%s has no pin for \"%s\" as the recipe describes it",
	     recipe->lock_path, name);
	return fail_hint(err,
			 "restore the lock from version control, or pin everything afresh with "
			 "`imgbuild lock %s --update`",
			 recipe->path);
}
