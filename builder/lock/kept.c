#include "builder/lock/kept.h"

#include "base/io/user_file.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/lock/recording.h"

#include <fcntl.h>
#include <unistd.h>

#define ATTRIBUTES_FILE ".gitattributes"
#define ATTRIBUTES "# Named by their hashes, so git must not convert line ends.\n* -text\n"

bool recordings_list_kept(struct arena *arena, const struct store *store, const struct lock *lock,
			  struct kept_files *out, struct error *err)
{
	vec_each (pin, &lock->pins) {
		struct recording recording;

		if (!streq(pin->ecosystem, RECORDING))
			continue;
		if (!recording_load(arena, store, lock, pin, &recording, err))
			return false;
		vec_push(arena, out, { .blob = pin->file, .recording = pin });
		vec_each (answer, &recording.answers)
			if (answer->is_kept)
				vec_push(arena, out,
					 { .blob = answer->body,
					   .url = answer->url,
					   .recording = pin,
					   .is_pinned = answer->is_pinned });
	}
	return true;
}

bool kept_files_to_evidence(const struct store *store, const struct kept_files *files,
			    cJSON *sources, struct error *err)
{
	cJSON *kept = files->len ? cJSON_CreateArray() : NULL;
	AUTO(arena) scratch = { 0 };
	struct map seen = { 0 };
	struct str content;

	json_add(sources, "kept", kept);
	vec_each (file, files) {
		if (!map_add(&scratch, &seen,
			     arena_strdup(&scratch, digest_hex(&file->blob.digest).text)))
			continue;
		if (!store_read(&scratch, store, &file->blob.digest, MAX_ANSWERS_SIZE, &content,
				err))
			return false;
		json_append(kept, json_string(base64_encode(&scratch, content)));
	}
	return true;
}

bool kept_files_from_evidence(const struct store *store, const cJSON *sources, struct error *err)
{
	json_each (file, json_get(sources, "kept")) {
		AUTO(arena) scratch = { 0 };
		struct str content;

		if (!base64_decode(&scratch, str_from(cJSON_GetStringValue(file)), &content))
			return fail(err, FAULT_REJECTED, "an attached answer is not in base64");
		if (!store_put(store, content, &(struct blob){ 0 }, err))
			return false;
	}
	return true;
}

static bool write_kept(const struct store *store, const char *folder, const struct blob *blob,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) absent = { 0 };
	struct str content;

	return kept_read(&scratch, folder, blob, &content, &absent) ||
	       (store_read(&scratch, store, &blob->digest, MAX_ANSWERS_SIZE, &content, err) &&
		file_replace(kept_path(&scratch, folder, blob), content, err));
}

/* Only files with a digest for a name are ours. */
static bool remove_unneeded(const char *path, const struct map *needed, struct error *err)
{
	AUTO_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	struct strings names = { 0 };

	if (folder >= 0 && !folder_list(&scratch, folder, &names, err))
		return false;
	vec_each (name, &names)
		if (digest_parse_hex(str_from(*name), &(struct digest){ 0 })
			    ? !map_get(needed, *name)
			    : !needed->used && streq(*name, ATTRIBUTES_FILE))
			unlinkat(folder, *name, 0);
	if (!needed->used)
		rmdir(path);
	return true;
}

bool lock_save(const struct store *store, const struct lock *lock, const char *path,
	       struct str text, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *attributes = path_join(&scratch, lock->folder, ATTRIBUTES_FILE);
	struct kept_files files = { 0 };
	struct map needed = { 0 };
	struct stat info;

	if (!recordings_list_kept(&scratch, store, lock, &files, err))
		return false;
	/* What a checkout has there could lead to files that are not the lock's to remove. */
	if (lstat(lock->folder, &info) == 0 && !S_ISDIR(info.st_mode))
		return fail(err, FAULT_INPUT,
			    "%s is a link or a file, where the lock's folder belongs",
			    lock->folder);
	if (files.len && !file_exists(attributes) &&
	    !(folder_create(lock->folder, err) &&
	      file_replace(attributes, str_from(ATTRIBUTES), err)))
		return false;
	vec_each (file, &files)
		if (map_add(&scratch, &needed,
			    arena_strdup(&scratch, digest_hex(&file->blob.digest).text)) &&
		    !write_kept(store, lock->folder, &file->blob, err))
			return false;
	return (!text.len || file_replace(path, text, err)) &&
	       remove_unneeded(lock->folder, &needed, err);
}
