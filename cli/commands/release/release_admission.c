#include "cli/command.h"
#include "cli/gate.h"
#include "gate/deployment/admission.h"
#include "runtime/export/file.h"
#include "runtime/kubernetes/yaml.h"

#include <unistd.h>

struct admission_args {
	const char *policy, *name, *output;
	struct strings namespaces;
};

static void show_decisions(struct app *app, const struct policy *policy,
			   const struct admission *admission)
{
	struct strings shared_keys = { 0 };
	bool admits_any = false;

	policy_warn_of_shared_keys(&app->arena, policy, &shared_keys);
	vec_each (warning, &shared_keys)
		report(app->reporter, REPORT_WARNING, "%s", *warning);
	vec_each (candidate, &admission->candidates) {
		const struct digest_text digest = digest_name(&candidate->digest);

		if (candidate->refusal) {
			report(app->reporter, REPORT_NOTE, "refuses %s: %s", digest.text,
			       candidate->refusal);
			continue;
		}
		admits_any = true;
		report(app->reporter, REPORT_NOTE, "admits %s", digest.text);
		vec_each (warning, &candidate->warnings)
			report(app->reporter, REPORT_WARNING, "%s: %s", digest.text, *warning);
	}
	if (!admits_any)
		report(app->reporter, REPORT_WARNING,
		       "no image passes the policy, so no new Pod will be admitted");
	report(app->reporter, REPORT_NOTE,
	       "apply all three objects: the list is in the policy, and the ConfigMap is a copy");
	if (!admission->namespaces.len)
		report(app->reporter, REPORT_NOTE,
		       "applies to every namespace but kube-system; --namespace narrows that");
}

static struct str render(struct app *app, const struct admission *admission)
{
	AUTO_JSON list =
		JSON_OBJECT({ "apiVersion", json_string("v1") }, { "kind", json_string("List") },
			    { "items", admission_objects(admission) });

	return app->json ? json_print_indented(&app->arena, list)
			 : kubernetes_yaml(&app->arena, json_get(list, "items"));
}

/* A scheduled job may have nowhere to write, which only makes it slower. */
static const struct store *open_cache(struct app *app)
{
	AUTO(error) failure = { 0 };

	if (app_open_store(app, &failure))
		return &app->store;
	report(app->reporter, REPORT_NOTE, "all evidence is read afresh: %s", failure.message);
	return NULL;
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct admission_args *args = arguments;
	struct admission admission = { .name = args->name, .namespaces = args->namespaces };
	AUTO(policy) policy = { 0 };
	const struct verify_options options = gate_options(app, &policy);
	AUTO(export_file) file = { 0 };

	if (!args->policy)
		return fail(err, FAULT_USAGE, "say what an image must meet with --policy FILE");
	admission.store = open_cache(app);
	if (!policy_load(&app->arena, args->policy, &policy, err) ||
	    !admission_decide(&app->arena, &options, &app->operands, &admission, err))
		return false;
	show_decisions(app, &policy, &admission);
	struct str text = render(app, &admission);

	if (!args->output || streq(args->output, "-"))
		export_file_stream(&file, STDOUT_FILENO);
	else if (!export_file_open(&file, args->output, err))
		return false;
	return sink_write(export_file_sink(&file), text.ptr, text.len, err) &&
	       export_file_commit(&file, err);
}

#define ARG(member) offsetof(struct admission_args, member)

static const struct flag flags[] = {
	{ "policy", FLAG_TEXT, ARG(policy), "FILE", "the policy that images must pass" },
	{ "namespace", FLAG_LIST, ARG(namespaces), "NAME",
	  "enforce in this namespace (default: all but kube-system)" },
	{ "name", FLAG_TEXT, ARG(name), "NAME", "the objects' name (default: from the channel)" },
	{ "output", FLAG_TEXT, ARG(output), "FILE", "write here, not to standard output", 'o' },
	{ 0 },
};

const struct command release_admission_command = {
	.name = "release admission",
	.operands = "CHANNEL...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Write Kubernetes objects that admit only released digests",
	.details = "Prints a ValidatingAdmissionPolicy, its binding and a ConfigMap, which list\n"
		   "the channels' images that pass the policy now. Regenerate and apply all\n"
		   "three after each release, and on a schedule, because evaluations expire.",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct admission_args),
	.run = run,
};
