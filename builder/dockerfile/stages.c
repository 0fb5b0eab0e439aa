#include "builder/dockerfile/stages.h"

#include "base/text/suggest.h"
#include "builder/dockerfile/instructions/operations.h"
#include "builder/inputs/base/base.h"

#define SCRATCH "scratch"

/* The stages of one platform. */
struct lowering {
	struct arena *arena;
	const struct document *document;
	struct plan *plan;
	const struct platform *platform;
	struct strings *names;	/* of the instructions, by stage */
	struct stage **lowered; /* by position in the file */
	struct map images;	/* stages that only --from names */

	const struct platform *named; /* by FROM --platform, or NULL */
	bool depends_on_platform;
	const struct instruction *current; /* for the line of an error */
};

static struct location location_of(const struct lowering *job,
				   const struct instruction *instruction)
{
	return (struct location){ .file = job->document->file.path, .line = instruction->line };
}

/* The last stage before @end with that name; @end if there is none. */
static size_t find_stage(const struct dockerfile *file, const char *name, size_t end)
{
	for (size_t i = end; i-- > 0;)
		if (file->stages.items[i].name &&
		    str_is_nocase(str_from(name), file->stages.items[i].name))
			return i;
	return end;
}

/* A FROM line sees only the global arguments. */
static bool expand_global(const struct lowering *job, const struct platform *platform,
			  const char *word, const char **out, struct error *err)
{
	struct expander expander = { .arena = job->arena,
				     .escape = job->document->file.escape,
				     .variables = document_globals(job->document, platform) };

	return expand_word(&expander, word, out, err);
}

static bool expand_base(struct lowering *job, const struct instruction *from, const char **out,
			struct error *err)
{
	const char *word = from->args.items[0], *elsewhere;

	if (!expand_global(job, job->platform, word, out, err))
		return false;
	if (!**out) {
		fail(err, FAULT_INPUT, "FROM %s names nothing", word);
		return fail_hint(err, "declare its ARG before the first FROM, with a default or "
				      "--build-arg");
	}
	vec_each (globals, &job->document->globals) {
		AUTO(error) ignored = { 0 };

		job->depends_on_platform |=
			!expand_global(job, globals->platform, word, &elsewhere, &ignored) ||
			!streq(elsewhere, *out);
	}
	return true;
}

/* --platform=$TARGETPLATFORM and the like name whichever is being built, and so none. */
static bool read_platform(struct lowering *job, const struct instruction *from, struct error *err)
{
	const char *word = instruction_flag(from, "platform"), *name;
	const struct platform *named = NULL, *own;

	if (!word)
		return true;
	vec_each (globals, &job->document->globals) {
		if (!expand_global(job, globals->platform, word, &name, err) ||
		    !platform_parse(name, &own, err))
			return fail_within(err, "--platform");
		named = own == globals->platform ? named : own;
	}
	if (named && job->named && named != job->named)
		return fail(err, FAULT_INPUT,
			    "this stage is for %s and another for %s, but a build "
			    "has one platform",
			    named->name, job->named->name);
	job->named = named ?: job->named;
	return true;
}

/* A misspelt stage is taken for an image, as in Docker. @end is the stage that names it. */
static const char *similar_stages(const struct lowering *job, const char *name, size_t end)
{
	struct strings names = { 0 };

	for (size_t i = 0; i < end; i++)
		if (job->document->file.stages.items[i].name)
			strings_push(job->arena, &names, job->document->file.stages.items[i].name);
	return strpbrk(name, ":/@") ? NULL : suggest(job->arena, name, &names);
}

static bool add_image(struct lowering *job, size_t user, struct stage *stage, const char *name,
		      struct error *err)
{
	struct base_reference *base = arena_new(job->arena, struct base_reference);

	if (streq(name, SCRATCH))
		return true;
	if (!reference_parse_docker(job->arena, name, &base->reference, err))
		return false;
	base->image = name;
	base->similar_stages = similar_stages(job, name, user);
	base->place = arena_printf(job->arena, "%s:%u", stage->location.file, stage->location.line);
	if (!base->reference.tag && !digest_is_set(&base->reference.digest))
		base->reference.tag = DEFAULT_TAG;
	stage_add_operation(job->arena, stage, &base_image_operation, base, stage->location);
	return true;
}

static void add_line(struct lowering *job, struct stage *stage, const struct operation_type *type,
		     struct line line)
{
	stage_add_operation(job->arena, stage, type, arena_copy(job->arena, &line, sizeof(line)),
			    location_of(job, &line.instruction));
}

static struct stage *new_stage(struct lowering *job, const char *name,
			       const struct instruction *instruction)
{
	struct stage *stage = arena_new(job->arena, struct stage);

	/* No timeout, as in Docker: a Dockerfile has no place to ask for a longer one. */
	*stage = (struct stage){ .name = name,
				 .location = location_of(job, instruction),
				 .limits.output = default_step_limits.output };
	return stage;
}

static bool add_to_plan(struct lowering *job, struct stage *stage, struct error *err)
{
	if (job->plan->stages.len == PLAN_MAX_STAGES)
		return fail(err, FAULT_INPUT, "there are more than %d stages and images",
			    PLAN_MAX_STAGES);
	plan_add_stage(job->arena, job->plan, stage);
	return true;
}

/* An image that --from names is a stage with nothing else in it. Its ONBUILD does not run. */
static bool need_image(struct lowering *job, size_t user, const char *name,
		       const struct stage **out, struct error *err)
{
	if ((*out = map_get(&job->images, name)))
		return true;
	struct stage *stage =
		new_stage(job, arena_printf(job->arena, "from %s", name), job->current);

	*out = stage;
	map_put(job->arena, &job->images, name, stage);
	return add_image(job, user, stage, name, err) && add_to_plan(job, stage, err);
}

static bool need_stage(struct lowering *job, size_t index, const struct stage **out,
		       struct error *err);

static bool need_source(struct lowering *job, size_t user, const char *name,
			const struct stage **out, struct error *err)
{
	const struct dockerfile *file = &job->document->file;
	uint64_t number;
	bool is_number = str_to_uint(str_from(name), 10, &number);
	uint64_t index = is_number ? number : find_stage(file, name, user);

	if (strchr(name, '$')) {
		fail(err, FAULT_INPUT, "variables are not expanded in \"from\"");
		return fail_hint(err, "give it a stage of its own: FROM %s AS NAME", name);
	}
	if (index < user)
		return need_stage(job, index, out, err);
	if (is_number || find_stage(file, name, file->stages.len) < file->stages.len) {
		fail(err, FAULT_INPUT, "the stage \"%s\" does not come before this one", name);
		return fail_hint(err, "move it above the stages that take files from it");
	}
	return need_image(job, user, name, out, err);
}

/* What --build-context puts in the place of @name, which may be a stage's number. */
static const struct named_context *find_context(const struct lowering *job, const char *name)
{
	const struct dockerfile *file = &job->document->file;
	uint64_t index;

	if (str_to_uint(str_from(name), 10, &index) && index < file->stages.len)
		name = file->stages.items[index].name ?: name;
	return named_contexts_find(&job->document->named_contexts, name);
}

static bool need_folder(struct lowering *job, struct stage_scope *scope, const char *name,
			const struct named_context *context, struct error *err)
{
	/* A plan without its own context is only being read. */
	if (!context->folder.path && job->document->context.path) {
		fail(err, FAULT_INPUT, "it takes files from the folder \"%s\"", context->name);
		return fail_hint(err, "give --build-context %s=DIR", context->name);
	}
	map_put(job->arena, &scope->folders, name, &context->folder);
	return true;
}

static bool need_sources(struct lowering *job, size_t index, struct stage_scope *scope,
			 const struct instruction *instruction, struct error *err)
{
	const struct strings names = instruction_sources(job->arena, instruction);

	vec_each (name, &names) {
		const struct named_context *context = find_context(job, *name);
		const struct stage *source;

		if (map_get(&scope->sources, *name))
			continue;
		if (context && !context->image) {
			if (!need_folder(job, scope, *name, context, err))
				return false;
			continue;
		}
		if (context ? !need_image(job, index, context->image, &source, err)
			    : !need_source(job, index, *name, &source, err))
			return false;
		map_put(job->arena, &scope->sources, *name, source);
		vec_push(job->arena, &job->lowered[index]->needs, source);
	}
	return true;
}

/* The triggers of a stage in this file are known already, and so is what they need. */
static bool inherit_stage(struct lowering *job, size_t index, size_t parent,
			  struct stage_scope *scope, struct line *from, struct error *err)
{
	struct stage *stage = job->lowered[index];
	struct strings recorded = { 0 };

	if (!need_stage(job, parent, &stage->base, err))
		return false;
	vec_push(job->arena, &stage->needs, stage->base);
	stage_add_operation(job->arena, stage, &base_stage_operation, NULL, stage->location);
	vec_each (onbuild, &job->document->file.stages.items[parent].body) {
		struct instruction trigger;

		if (onbuild->keyword != KEYWORD_ONBUILD)
			continue;
		job->current = onbuild;
		if (!instruction_parse(job->arena, str_from(onbuild->args.items[0]), '\\', &trigger,
				       err) ||
		    !instruction_check(job->document, &trigger, err) ||
		    !need_sources(job, index, scope, &trigger, err))
			return false;
		scope->has_run_trigger |= trigger.keyword == KEYWORD_RUN;
		trigger.heredocs = onbuild->heredocs;
		const char *text = instruction_recorded_as(job->arena, &trigger);

		if (text)
			strings_push(job->arena, &recorded, text);
	}
	from->recorded_as = recorded.len ? strings_join(job->arena, &recorded, "\n") : NULL;
	return true;
}

static bool add_base(struct lowering *job, size_t index, const char *base,
		     struct stage_scope *scope, struct line *from, struct error *err)
{
	const struct named_context *context =
		named_contexts_find(&job->document->named_contexts, base);
	size_t parent = find_stage(&job->document->file, base, index);

	if (context && !context->image) {
		fail(err, FAULT_INPUT, "--build-context makes %s a folder, and FROM needs an image",
		     base);
		return fail_hint(err, "write FROM scratch, and then COPY --from=%s / /", base);
	}
	if (!context && parent < index)
		return inherit_stage(job, index, parent, scope, from, err);
	return add_image(job, index, job->lowered[index], context ? context->image : base, err);
}

static bool lower_stage(struct lowering *job, size_t index, struct error *err)
{
	const struct dockerfile_stage *written = &job->document->file.stages.items[index];
	struct stage_scope *scope = arena_new(job->arena, struct stage_scope);
	struct line from = { .scope = scope, .instruction = written->from };
	struct stage *stage = job->lowered[index];
	const char *base;

	scope->document = job->document;
	job->current = &written->from;
	if (!expand_base(job, &written->from, &base, err) ||
	    !read_platform(job, &written->from, err) ||
	    !add_base(job, index, base, scope, &from, err))
		return false;
	add_line(job, stage, &stage_start_operation, from);
	for (size_t i = 0; i < written->body.len; i++) {
		const struct instruction *instruction = job->current = &written->body.items[i];

		if (!instruction_check(job->document, instruction, err) ||
		    !need_sources(job, index, scope, instruction, err))
			return false;
		add_line(job, stage, instruction_operation(instruction->keyword),
			 (struct line){ .scope = scope,
					.instruction = *instruction,
					.name = job->names[index].items[i],
					.recorded_as =
						instruction_recorded_as(job->arena, instruction) });
	}
	add_line(job, stage, &stage_finish_operation, from);
	return add_to_plan(job, stage, err);
}

/* For the lock. One whose name is missing, or taken again later, goes by its number. */
static const char *name_stage(const struct lowering *job, size_t index)
{
	const struct dockerfile *file = &job->document->file;
	const char *name = file->stages.items[index].name;

	if (index == job->document->target)
		return NULL;
	if (name && find_stage(file, name, file->stages.len) == index)
		return name;
	return arena_printf(job->arena, "%zu", index);
}

static bool need_stage(struct lowering *job, size_t index, const struct stage **out,
		       struct error *err)
{
	const struct instruction *outer = job->current;

	if (!job->lowered[index]) {
		job->lowered[index] = new_stage(job, name_stage(job, index),
						&job->document->file.stages.items[index].from);
		if (!lower_stage(job, index, err))
			return false;
	}
	job->current = outer;
	*out = job->lowered[index];
	return true;
}

static bool lower(struct lowering *job, const struct platform *platform, struct error *err)
{
	const struct dockerfile *file = &job->document->file;
	const struct stage *target;

	job->platform = platform;
	job->plan->stages.len = 0;
	job->images = (struct map){ 0 };
	job->lowered = arena_array(job->arena, struct stage *, file->stages.len);
	return need_stage(job, job->document->target, &target, err) ||
	       fail_within(err, "%s:%u", file->path, job->current->line);
}

bool stages_lower(struct arena *arena, const struct document *document, struct plan *plan,
		  struct stage **target, struct error *err)
{
	const struct platforms *asked = &document->options.platforms;
	struct lowering job = { .arena = arena,
				.document = document,
				.plan = plan,
				.names = document_name_instructions(arena, &document->file) };
	const char *name = document->file.stages.items[document->target].name;

	if (name && named_contexts_find(&document->named_contexts, name)) {
		fail(err, FAULT_USAGE, "--build-context replaces \"%s\", the stage to build", name);
		return fail_hint(err, "leave it out, or choose another stage with --target");
	}
	if (!lower(&job, asked->len ? asked->items[0] : platform_of_host(), err))
		return false;
	if (job.named && job.named != job.platform && !lower(&job, job.named, err))
		return false;
	*target = job.lowered[document->target];
	if (!job.named && !job.depends_on_platform)
		return true;
	platforms_add(arena, &plan->platforms, job.platform);
	if (!asked->len || (asked->len == 1 && asked->items[0] == job.platform))
		return true;
	if (job.named) {
		fail(err, FAULT_INPUT, "%s has FROM --platform=%s, and so is for no other",
		     plan->path, job.named->name);
		return fail_hint(err, "remove that flag, or leave out --platform here");
	}
	fail(err, FAULT_INPUT, "%s starts from another base on each platform", plan->path);
	return fail_hint(err, "build one --platform at a time, each with a --lock of its own");
}
