#include "cli/commands/build/build_job.h"

#include "base/io/staging.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "builder/build/output.h"
#include "builder/build/reproduce.h"
#include "cli/image_operand.h"
#include "cli/lock_session.h"
#include "cli/push.h"

static bool get_lock(struct app *app, const struct build_settings *settings,
		     const struct build_job *job, struct build *out, struct error *err)
{
	struct lock_session *session = arena_new(&app->arena, struct lock_session);

	*session = (struct lock_session){ .plan = job->plan,
					  .ctx = &settings->ctx,
					  .platform_flags = settings->platform_flags };
	/* What is signed or published must come from the lock that people reviewed. */
	if (settings->key || job->destination)
		session->policy = LOCK_ONLY_CREATE;
	if (settings->is_locked)
		session->policy = LOCK_REQUIRE_FRESH;
	if (!lock_session_open(app, session, err) || !lock_session_settle(app, session, err))
		return false;
	lock_session_report_changes(app, session);
	*out = (struct build){
		.plan = job->plan,
		.lock = &session->lock,
		.lock_text = session->text,
		.platforms = settings->platform_flags.len ? session->options.platforms
							  : session->lock.platforms,
		.family = &app->family,
		.facts.builder_id = settings->builder_id,
	};
	return true;
}

static void report_built(struct app *app, const struct build_settings *settings,
			 const struct build_job *job, const struct build *build)
{
	uint64_t size = 0;

	vec_each (manifest, &build->image.manifests)
		vec_each (layer, &manifest->layers)
			size += layer->blob.size;
	report(app->reporter, REPORT_NOTE,
	       "%s %s: %zu packages, %s in %zu layers; the evidence is %s",
	       settings->keeps_no_folder ? "built" : "wrote",
	       settings->keeps_no_folder ? job->plan->name : job->output,
	       build->built.items[0]->state->inventory.components.len, size_format(size).text,
	       build->image.manifests.items[0].layers.len, settings->key ? "signed" : "unsigned");
}

static bool push(struct app *app, const char *folder, const char *destination,
		 const char **pushed_as, struct error *err)
{
	struct pushed pushed;
	struct image image;
	AUTO(phase) phase = phase_begin(app->reporter, "pushing");

	if (!image_operand_read(app, arena_printf(&app->arena, "oci:%s", folder), &image, err) ||
	    !push_image(app, &image, destination, &pushed, err))
		return false;
	*pushed_as = arena_printf(&app->arena, "%s@%s", pushed.repository,
				  digest_name(&image.root.blob.digest).text);
	return true;
}

static bool deliver(struct app *app, const struct build_settings *settings,
		    const struct build_job *job, const struct build *build, const char **pushed_as,
		    struct error *err)
{
	AUTO(temporary) passing = { 0 };
	const char *folder = job->output;

	if (settings->keeps_no_folder) {
		if (!temporary_create(&passing,
				      path_join(&app->arena, app->store.work_path, "push"), err))
			return false;
		folder = path_join(&app->arena, passing.path, "out");
	}
	if (!output_write(&settings->ctx, build, settings->key, folder,
			  settings->keeps_no_folder ? OUTPUT_LAYERS_AT_HAND : OUTPUT_ALL_LAYERS,
			  err))
		return false;
	report_built(app, settings, job, build);
	if (!job->destination || push(app, folder, job->destination, pushed_as, err))
		return true;
	return fail_within(err, "%s is built, but not pushed",
			   settings->keeps_no_folder ? job->plan->name : folder);
}

static cJSON *describe(const struct build_settings *settings, const struct build_job *job,
		       const struct build *build, const char *pushed_as)
{
	return JSON_OBJECT(
		{ "recipe", json_string(job->plan->path) },
		{ "name", json_string(job->plan->name) },
		{ "version", json_string(job->plan->version) },
		{ "digest", json_digest(&build->image.root.blob.digest) },
		{ "output", settings->keeps_no_folder ? NULL : json_string(job->output) },
		{ "signed", json_bool(settings->key) }, { "pushed", json_string(pushed_as) },
		{ "platforms", json_strings(&build->facts.platforms) },
		{ "cached_stages", json_strings(&build->facts.cached_stages) });
}

static bool attempt(struct app *app, const struct build_settings *settings,
		    const struct build_job *job, cJSON **result, struct error *err)
{
	AUTO(arena) arena = { 0 };
	const char *pushed_as = NULL;
	struct build build;

	if (settings->cache)
		registry_cache_begin(settings->cache);
	if (!get_lock(app, settings, job, &build, err) ||
	    !build_run(&arena, &settings->ctx, &build, err))
		return false;
	if (settings->checks_reproducibility && !reproduce_check(&settings->ctx, &build, err))
		return false;
	if (!deliver(app, settings, job, &build, &pushed_as, err))
		return false;
	if (settings->cache)
		registry_cache_publish(settings->cache);
	*result = describe(settings, job, &build, pushed_as);
	return true;
}

bool build_job_run(struct app *app, const struct build_settings *settings,
		   const struct build_job *job, cJSON **result, struct error *err)
{
	bool relies_on_cache = settings->cache && !registry_cache_has_failed(settings->cache);

	if (!settings->keeps_no_folder && !staging_check_target(job->output, err))
		return false;
	bool is_built = attempt(app, settings, job, result, err);

	if (!relies_on_cache || !registry_cache_has_failed(settings->cache))
		return is_built;
	/* Parents that are kept for the next image may rest on its entries too. */
	family_release(&app->family);
	app->family = family_new();
	store_forget_deferred(&app->store);
	if (is_built)
		return true;
	report(app->reporter, REPORT_WARNING, "building again without the registry cache: %s",
	       err->message);
	error_release(err);
	return attempt(app, settings, job, result, err);
}

void build_result_print(struct app *app, const cJSON *result)
{
	app_print(app, "%s@%s", json_text(result, "name"), json_text(result, "digest"));
}
