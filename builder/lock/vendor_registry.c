#include "builder/lock/vendor_registry.h"

#include "mirrors/fetch.h"

#include <sys/param.h>

#define MEDIA_INPUTS "application/vnd.imgbuild.inputs.v1"
#define MEDIA_LOCK "application/vnd.imgbuild.lock.v1+toml"
/* Hosted registries limit a manifest's layers, some to 1,000. */
#define FILES_PER_MANIFEST 900

struct upload {
	const struct build_context *ctx;
	struct repository *to;
	struct pins pins;
	_Atomic size_t added;
	_Atomic uint64_t added_size;
};

static struct descriptor descriptor_of(const struct pin *pin)
{
	return (struct descriptor){ .media_type = "application/octet-stream", .blob = pin->file };
}

static bool upload_file(void *context, size_t index, struct error *err)
{
	struct upload *job = context;
	const struct pin *pin = &job->pins.items[index];
	const struct descriptor file = descriptor_of(pin);
	bool is_there;

	if (!job->to->ops->holds(job->to, NULL, &file, &is_there, err))
		return false;
	if (is_there)
		return true;
	store_check_blob(job->ctx->store, &pin->file.digest); /* a damaged one is fetched again */
	if (!artifact_get(job->ctx, pin, err) ||
	    !job->to->ops->write(job->to, job->ctx->store, &file, err))
		return false;
	job->added_size += pin->file.size;
	report(job->ctx->reporter, REPORT_PROGRESS, "stored %zu files: %s", ++job->added,
	       pin->name);
	return true;
}

/* "lock-HEX", and "lock-HEX-2" and so on if there are more files than one manifest takes. */
static bool tag_part(const struct upload *job, const struct vendored_lock *lock,
		     const struct descriptor *text, const struct pins *files, size_t part,
		     struct error *err)
{
	size_t end = MIN(files->len, (part + 1) * FILES_PER_MANIFEST);
	cJSON *layers = cJSON_CreateArray();
	AUTO(arena) scratch = { 0 };
	const char *tag = arena_printf(&scratch, "lock-%s", digest_hex(&text->blob.digest).text);
	struct descriptor manifest;

	for (size_t i = part * FILES_PER_MANIFEST; i < end; i++) {
		const struct descriptor file = descriptor_of(&files->items[i]);

		json_append(layers, descriptor_to_json(&file));
	}
	AUTO_JSON document = JSON_OBJECT(
		{ "schemaVersion", json_int(2) }, { "mediaType", json_string(MEDIA_MANIFEST) },
		{ "artifactType", json_string(MEDIA_INPUTS) },
		{ "config", descriptor_to_json(text) }, { "layers", layers },
		{ "annotations", JSON_OBJECT({ ANNOTATION_TITLE, json_string(lock->name) }) });

	if (part)
		tag = arena_printf(&scratch, "%s-%zu", tag, part + 1);
	return descriptor_of_json(job->ctx->store, document, MEDIA_MANIFEST, &manifest, err) &&
	       job->to->ops->tag(job->to, job->ctx->store, &manifest, tag, err);
}

static bool tag_lock(const struct upload *job, const struct vendored_lock *lock, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct pins files = vendor_distinct_files(&scratch, &lock->pins);
	struct descriptor text = { .media_type = MEDIA_LOCK };

	if (!store_put(job->ctx->store, lock->text, &text.blob, err) ||
	    !job->to->ops->write(job->to, job->ctx->store, &text, err))
		return false;
	for (size_t part = 0; part < howmany(files.len, FILES_PER_MANIFEST); part++)
		if (!tag_part(job, lock, &text, &files, part, err))
			return false;
	return true;
}

bool vendor_to_registry(const struct build_context *ctx, const struct vendored_locks *locks,
			struct repository *to, struct vendoring *out, struct error *err)
{
	struct upload job = { .ctx = ctx, .to = to };
	AUTO(arena) scratch = { 0 };

	vec_each (lock, locks)
		vec_each (pin, &lock->pins)
			vec_push(&scratch, &job.pins, *pin);
	job.pins = vendor_distinct_files(&scratch, &job.pins);
	if (!pool_run(FETCH_THREADS, job.pins.len, upload_file, &job, err))
		return false;
	*out = (struct vendoring){ .files = job.pins.len,
				   .added = job.added,
				   .added_size = job.added_size };
	vec_each (pin, &job.pins)
		out->size += pin->file.size;
	vec_each (lock, locks)
		if (!tag_lock(&job, lock, err))
			return false;
	return true;
}
