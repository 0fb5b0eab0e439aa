#include "builder/build/build.h"

#include "base/text/path.h"
#include "builder/inputs/git/examine.h"
#include "builder/lock/recording.h"
#include "oci/image/compose.h"
#include "provenance/source.h"
#include "sbom/files.h"
#include "sbom/packages/table.h"

#include "builder/lock/kept.h"
#include <limits.h>
#include <stdlib.h>
#include <time.h>

/* Collecting what went into a build, for its provenance. */
struct gathering {
	struct arena *arena;
	struct build *build;
	const char *context;	   /* real */
	struct strings host_paths; /* of every file that was read */
	struct map seen;	   /* local files, by name */
	struct map reused;	   /* cache entries, by their manifests */
	bool uses_mirrors;
};

static void add_source(struct gathering *job, struct source_file file)
{
	if (source_files_find(&job->build->other_sources, file.name))
		return;
	vec_push(job->arena, &job->build->other_sources, file);
	vec_push(job->arena, &job->build->facts.materials,
		 { .name = file.name, .digest = digest_of(file.text) });
	strings_push(job->arena, &job->host_paths, file.path);
}

/* Named from the context, which keeps the host's folders out of the provenance. */
static void add_local_file(struct gathering *job, const struct local_file *file)
{
	const char *name = job->context ? path_relative(job->arena, job->context, file->path)
					: path_name(file->path);

	if (!map_add(job->arena, &job->seen, name))
		return;
	vec_push(job->arena, &job->build->facts.materials,
		 { .name = name, .digest = file->digest });
	strings_push(job->arena, &job->host_paths, file->path);
}

/* @parent is NULL for the build's own stages. */
static void add_stages(struct gathering *job, const struct execution *execution, const char *parent,
		       struct map *purls)
{
	struct arena *arena = job->arena;

	vec_each (stage, &execution->plan->stages) {
		const struct image_state *state = &execution->states[(*stage)->index];
		const char *place = arena_printf(arena, "%s%s%s%s%s", parent ?: "",
						 parent ? ": " : "", (*stage)->name ? "stage " : "",
						 (*stage)->name ?: "", (*stage)->name ? ": " : "");

		vec_each (component, &state->inventory.components)
			map_put_str(arena, purls, digest_bytes(&component->artifact.digest),
				    component->purl);
		vec_each (label, &state->cache->hits)
			strings_pushf(arena, &job->build->facts.cached_stages, "%s %s%s",
				      execution->platform->name, place, *label);
	}
}

static bool is_used(const struct gathering *job, const struct pin *pin)
{
	vec_each (platform, &job->build->platforms)
		if (platforms_contain(&pin->platforms, *platform))
			return true;
	return false;
}

static void add_pins(struct gathering *job, const struct lock *lock, const struct map *purls)
{
	vec_each (pin, &lock->pins) {
		const struct component package = { .ecosystem = pin->ecosystem,
						   .name = pin->name,
						   .version = pin->version };
		bool has_mirror = *pin->mirror;

		if (is_used(job, pin))
			vec_push(job->arena, &job->build->facts.materials,
				 { .name = pin->url
						   ?: has_mirror ? pin->path
								 : pin->name,
				   .uri = pin->url && !pin_get(pin, "commit")
						  ? plain_purl(job->arena, &package)
						  : map_get_str(purls,
								digest_bytes(&pin->file.digest)),
				   .digest = pin->file.digest,
				   .mirror = has_mirror ? pin->mirror : NULL,
				   .commit = pin_get(pin, "commit"),
				   .stage = pin->stage });
	}
}

/* The answers that steps were given from the folders of the locks. */
static bool add_kept_files(struct gathering *job, const struct store *store, struct error *err)
{
	struct build *build = job->build;
	const struct plans ancestors = plan_ancestors(job->arena, build->plan);

	if (!recordings_list_kept(job->arena, store, build->lock, &build->kept, err))
		return false;
	vec_each (ancestor, &ancestors)
		if (!recordings_list_kept(job->arena, store,
					  &family_find(build->family, *ancestor)->lock,
					  &build->kept, err))
			return false;
	vec_each (file, &build->kept)
		if (file->url && !file->is_pinned && is_used(job, file->recording))
			vec_push(job->arena, &build->facts.materials,
				 { .name = file->url,
				   .digest = file->blob.digest,
				   .stage = file->recording->stage });
	return true;
}

static void add_reused(struct gathering *job, const struct reused_entries *entries)
{
	vec_each (entry, entries)
		if (map_add(job->arena, &job->reused,
			    arena_strdup(job->arena, digest_hex(&entry->manifest).text)))
			vec_push(job->arena, &job->build->facts.reused, *entry);
}

static int compare_reused(const void *left, const void *right)
{
	const struct reused_entry *a = left, *b = right;

	return strcmp(a->label, b->label) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

/* One plan's share. @built may hold platforms that this build is not for. */
static void add_plan(struct gathering *job, const char *parent, const struct lock *lock,
		     struct built_platform *const *built, size_t count)
{
	struct map purls = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (!platforms_contain(&job->build->platforms, built[i]->state->platform))
			continue;
		add_stages(job, &built[i]->execution, parent, &purls);
		add_reused(job, &built[i]->reused);
	}
	add_pins(job, lock, &purls);
	vec_each (pin, &lock->pins)
		job->uses_mirrors |= pin_is_fetched(pin);
	for (size_t i = 0; i < count; i++)
		vec_each (stage, &built[i]->execution.plan->stages)
			vec_each (file, &built[i]->execution.states[(*stage)->index].local_files)
				add_local_file(job, file);
}

static void gather_materials(struct gathering *job)
{
	const struct build *build = job->build;
	const struct plans ancestors = plan_ancestors(job->arena, build->plan);

	for (size_t i = 1; i < build->plan->sources.len; i++)
		add_source(job, build->plan->sources.items[i]);
	add_plan(job, NULL, build->lock, build->built.items, build->built.len);
	vec_each (ancestor, &ancestors) {
		const struct plan *plan = *ancestor;
		const struct family_member *member = family_find(build->family, plan);

		vec_each (file, &plan->sources)
			add_source(job, *file);
		add_source(job, (struct source_file){ .path = plan->lock_path,
						      .name = plan->lock_name,
						      .text = member->lock_text });
		add_plan(job, plan->sources.items->name, &member->lock, member->built.items,
			 member->built.len);
	}
}

static const char *compressor_of(struct arena *arena, const struct build *build)
{
	return codec_identity(arena, format_codec(build->lock->format, build->plan->codec));
}

static bool gather_facts(struct arena *arena, const struct build_context *ctx, struct build *build,
			 struct error *err)
{
	const struct plan *plan = build->plan;
	const struct source_file *recipe = plan->sources.items;
	struct build_facts *facts = &build->facts;
	char context[PATH_MAX];
	struct gathering job = { .arena = arena,
				 .build = build,
				 .context = realpath(plan->context, context) };
	AUTO(phase) phase = phase_begin(ctx->reporter, "provenance");

	facts->image_name = plan->name;
	facts->dockerfile = plan->dockerfile;
	facts->image_version = plan->version;
	facts->platforms = platforms_names(arena, &build->platforms);
	facts->recipe =
		(struct material){ .name = recipe->name, .digest = digest_of(recipe->text) };
	facts->lock =
		(struct material){ .name = plan->lock_name, .digest = digest_of(build->lock_text) };
	facts->epoch = build->lock->epoch;
	facts->isolation =
		isolation_name(plan_needs_sandbox(plan) ? ctx->isolation : ISOLATION_NONE);
	facts->compressor = compressor_of(arena, build);
	strings_extend(arena, &job.host_paths, &STRINGS(plan->path, plan->lock_path));
	gather_materials(&job);
	vec_sort(&facts->reused, compare_reused);
	facts->adopted_mirrors = job.uses_mirrors && ctx->artifacts->are_from_adopted_mirrors;
	facts->source = source_describe(arena, plan->path, &job.host_paths);
	facts->finished = time(NULL);
	return add_kept_files(&job, ctx->store, err);
}

static bool add_platform(struct arena *arena, const struct build_context *ctx, struct build *build,
			 const struct platform *platform, struct error *err)
{
	struct built_platform *built = arena_new(arena, struct built_platform);

	if (!build_platform(arena, ctx, build->plan, build->lock, platform, &build->image, built,
			    err))
		return false;
	vec_push(arena, &build->built, built);
	if (!repositories_examine(arena, built->state, &built->entries, &build->facts.repositories,
				  err))
		return false;
	return !build->plan->sbom_files || inventory_list_files(arena, &built->state->inventory,
								ctx->store, &built->entries, err);
}

static void warn_of_other_compressor(const struct build_context *ctx, const struct build *build)
{
	const struct strings *expected = &build->lock->compressors;
	AUTO(arena) scratch = { 0 };
	const char *own = compressor_of(&scratch, build);

	if (expected->len && !strings_contain(expected, own) && !ctx->is_varied)
		report(ctx->reporter, REPORT_WARNING,
		       "%s expects %s, but this imgbuild has %s: the content will be the same, but "
		       "the manifest's digest may differ",
		       build->plan->lock_path, strings_join(&scratch, expected, " and "), own);
}

bool build_run(struct arena *arena, const struct build_context *ctx, struct build *build,
	       struct error *err)
{
	build->facts.started = time(NULL);
	warn_of_other_compressor(ctx, build);
	vec_each (platform, &build->platforms)
		if (!add_platform(arena, ctx, build, *platform, err))
			return build->platforms.len > 1 &&
			       fail_within(err, "%s", (*platform)->name);
	if (!compose_root(arena, ctx->store, &build->image, err))
		return false;
	return gather_facts(arena, ctx, build, err);
}
