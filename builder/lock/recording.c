#include "builder/lock/recording.h"

#include "base/io/user_file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/step/indexes/index.h"
#include "builder/prefetch.h"
#include "mirrors/git/protocol.h"

#include <inttypes.h>

#define TITLE_LEN 60

const char *recording_claim_id(struct image_state *state, const char *text)
{
	const struct digest digest = digest_of(str_from(text));
	const char *id = arena_printf(state->arena, "%.12s", digest_hex(&digest).text);

	for (unsigned repeat = 2; strings_contain(&state->recorded_ids, id); repeat++)
		id = arena_printf(state->arena, "%.12s-%u", digest_hex(&digest).text, repeat);
	strings_push(state->arena, &state->recorded_ids, id);
	return id;
}

const char *recording_title(struct arena *arena, const char *text)
{
	struct str rest = str_from(text), word;
	AUTO(buf) title = { 0 };

	str_eat_prefix(&rest, "/bin/sh -c ");
	while (str_next_word(&rest, &word))
		buf_printf(&title, "%s%.*s", title.len ? " " : "", STR_ARG(word));
	if (title.len > TITLE_LEN) {
		buf_truncate(&title, TITLE_LEN);
		buf_puts(&title, "...");
	}
	return utf8_repair(arena, buf_str(&title));
}

static void describe_git(struct arena *arena, const struct answer *answer, struct pin *pin)
{
	struct str repository = str_from(answer->url);

	str_eat_suffix(&repository, GIT_FETCH_PATH);
	pin->url = str_dup(arena, repository);
	str_eat_suffix(&repository, ".git");
	pin->ecosystem = "git";
	pin->name = url_file_name(arena, repository);
	pin->version = answer->git_commit ?: "";
	pin_set(arena, pin, "commit", answer->git_commit);
	pin_set(arena, pin, "objects", answer->git_objects);
	if (answer->git_depth)
		pin_set(arena, pin, "depth", arena_printf(arena, "%" PRIu64, answer->git_depth));
}

struct pin recording_pin_of(struct arena *arena, const struct answer *answer)
{
	struct pin pin = { .mirror = "", .path = "", .url = answer->url, .file = answer->body };
	struct component package;

	if (answer->git_objects) {
		describe_git(arena, answer, &pin);
		return pin;
	}
	if (!answer_package(arena, answer, &package)) {
		const char *name = url_file_name(arena, str_from(answer->url));

		package.ecosystem = "generic";
		package.name = *name ? name : answer_location(arena, answer);
		package.version = arena_printf(arena, "%.12s", digest_hex(&pin.file.digest).text);
	}
	pin.ecosystem = package.ecosystem;
	pin.name = utf8_repair(arena, str_from(package.name));
	pin.version = utf8_repair(arena, str_from(package.version));
	pin_set(arena, &pin, "accept", answer->variant);
	return pin;
}

const char *kept_path(struct arena *arena, const char *folder, const struct blob *blob)
{
	return path_join(arena, folder ?: ".", digest_hex(&blob->digest).text);
}

bool kept_read(struct arena *arena, const char *folder, const struct blob *blob, struct str *out,
	       struct error *err)
{
	const char *path = kept_path(arena, folder, blob);

	if (file_read_input(arena, path, MAX_ANSWERS_SIZE, out, err)) {
		const struct digest found = digest_of(*out);

		if (digest_eq(&found, &blob->digest) && out->len == blob->size)
			return true;
		fail(err, FAULT_REJECTED, "%s is not the file that the lock names", path);
	}
	return fail_hint(err,
			 "%s is committed with the lock: restore it from version control, or "
			 "record everything afresh with `imgbuild lock --update`",
			 folder);
}

static bool load_kept(const struct store *store, const struct lock *lock, const struct blob *blob,
		      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str content;
	uint64_t size;

	if (!store_has(store, &blob->digest))
		return kept_read(&scratch, lock->folder, blob, &content, err) &&
		       store_put(store, content, &(struct blob){ 0 }, err);
	if (!store_blob_size(store, &blob->digest, &size, err))
		return false;
	return size == blob->size ||
	       fail(err, FAULT_REJECTED, "the lock gives %s another size than it has",
		    kept_path(&scratch, lock->folder, blob));
}

/* With the size, since a step is given only as many bytes as its answer states. */
static const char *pin_key(struct arena *arena, const struct pin *pin)
{
	return arena_printf(arena, "%s %s %" PRIu64, pin->url, digest_hex(&pin->file.digest).text,
			    pin->file.size);
}

/* What a reviewer reads in the lock must be what the step is given. */
static bool find_pins(struct arena *arena, const struct lock *lock, const char *stage,
		      struct recording *recording, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct map pins = { 0 };

	vec_each (pin, &lock->pins)
		if (pin->url && streq(pin->stage, stage))
			map_put(&scratch, &pins, pin_key(&scratch, pin), pin);
	vec_each (answer, &recording->answers) {
		if (!answer->is_pinned && answer_role(answer) != ROLE_FILE)
			continue;
		const struct pin wanted = recording_pin_of(&scratch, answer);
		const struct pin *pin = map_get(&pins, pin_key(&scratch, &wanted));

		if (!pin) {
			fail(err, FAULT_INPUT, "the lock has no pin for %s as it was recorded",
			     answer_location(&scratch, answer));
			return fail_hint(err, "restore the lock from version control");
		}
		vec_push(arena, &recording->pins, *pin);
	}
	return true;
}

bool recording_load(struct arena *arena, const struct store *store, const struct lock *lock,
		    const struct pin *pin, struct recording *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text;

	*out = (struct recording){ .digest = pin->file.digest };
	if (!load_kept(store, lock, &pin->file, err) ||
	    !store_read(&scratch, store, &out->digest, MAX_ANSWERS_SIZE, &text, err))
		return false;
	if (!answers_parse(arena, text, &out->answers, err))
		return fail_within(err, "%s", kept_path(&scratch, lock->folder, &pin->file));
	vec_each (answer, &out->answers)
		if (answer->is_kept && !load_kept(store, lock, &answer->body, err))
			return false;
	return find_pins(arena, lock, pin->stage, out, err);
}

bool recording_find(struct arena *arena, const struct store *store, const struct lock *lock,
		    const struct platform *platform, const char *id, struct recording *out,
		    struct error *err)
{
	const struct pins recordings = lock_select(arena, lock, RECORDING, platform);

	*out = (struct recording){ 0 };
	vec_each (pin, &recordings)
		if (streq(pin->version, id))
			return recording_load(arena, store, lock, pin, out, err);
	return true;
}

bool recording_fetch(const struct build_context *ctx, const struct recording *recording,
		     struct error *err)
{
	return prefetch_all(ctx, &recording->pins, err);
}

static bool check_recording(const struct lock *lock, const struct pin *pin, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct recording recording = { 0 };
	struct str text;

	if (!kept_read(&scratch, lock->folder, &pin->file, &text, err) ||
	    !answers_parse(&scratch, text, &recording.answers, err))
		return false;
	vec_each (answer, &recording.answers)
		if (answer->is_kept &&
		    !kept_read(&scratch, lock->folder, &answer->body, &text, err))
			return false;
	return find_pins(&scratch, lock, pin->stage, &recording, err);
}

bool recordings_read_answers(struct arena *arena, const struct lock *lock, struct answers *out,
			     struct error *err)
{
	*out = (struct answers){ 0 };
	vec_each (pin, &lock->pins) {
		struct answers own;
		struct str text;

		if (!streq(pin->ecosystem, RECORDING))
			continue;
		if (!kept_read(arena, lock->folder, &pin->file, &text, err) ||
		    !answers_parse(arena, text, &own, err))
			return false;
		vec_each (answer, &own)
			vec_push(arena, out, *answer);
	}
	return true;
}

void recordings_check_folder(struct arena *arena, const struct lock *lock, struct strings *reasons)
{
	AUTO(error) err = { 0 };

	vec_each (pin, &lock->pins) {
		if (!streq(pin->ecosystem, RECORDING) || check_recording(lock, pin, &err))
			continue;
		if (file_is_folder(lock->folder))
			strings_push(arena, reasons, arena_strdup(arena, err.message));
		else
			strings_pushf(arena, reasons,
				      "its folder %s, which is committed with it, does not exist",
				      lock->folder);
		return;
	}
}
