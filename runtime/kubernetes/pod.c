/* A Pod that holds an image to its contract, and the NetworkPolicy that cuts it off. */
#include "runtime/export/export.h"

#include "base/text/path.h"
#include "oci/image/reference.h"
#include "oci/tree/accounts.h"
#include "runtime/export/unenforced.h"
#include "runtime/kubernetes/object.h"
#include "runtime/kubernetes/yaml.h"

#include <inttypes.h>
#include <sys/param.h>

struct pod {
	struct arena *arena;
	const struct export *export;
	const char *name;
	struct contract contract;
	struct identity user;
	struct strings folders; /* that get a volume; one comes before those within it */
};

/* NULL for no limit. */
static cJSON *size_quantity(uint64_t bytes)
{
	static const char *const units[] = { "", "Ki", "Mi", "Gi", "Ti" };
	size_t unit = 0;

	if (!bytes)
		return NULL;
	for (; bytes % KIB == 0 && unit + 1 < ARRAY_LEN(units); unit++)
		bytes /= KIB;
	return json_stringf("%" PRIu64 "%s", bytes, units[unit]);
}

/* Requests default to the limits, so the Pod gets what its evaluation had. */
static cJSON *resources(const struct limits *limits)
{
	cJSON *cpu = limits->millicpus ? json_stringf("%" PRIu64 "m", limits->millicpus) : NULL;
	cJSON *amounts = JSON_OBJECT({ "cpu", cpu }, { "memory", size_quantity(limits->memory) },
				     { "ephemeral-storage", size_quantity(limits->disk) });

	return json_unless_empty(JSON_OBJECT({ "limits", json_unless_empty(amounts) }));
}

/* The kubelet expands "$(NAME)" and reads "$$" as "$". */
static cJSON *literal_words(const struct strings *words)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (word, words) {
		AUTO(buf) escaped = { 0 };

		for (const char *at = *word; *at; at++) {
			if (starts_with(at, "$(") || starts_with(at, "$$"))
				buf_putc(&escaped, '$');
			buf_putc(&escaped, *at);
		}
		json_append(list, json_string(buf_str(&escaped).ptr));
	}
	return json_unless_empty(list);
}

static cJSON *volume_name(const struct pod *pod, const char *const *folder)
{
	return json_stringf("folder-%td", folder - pod->folders.items + 1);
}

static cJSON *volumes(const struct pod *pod)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (folder, &pod->folders) {
		const char *claim = pairs_get(&pod->export->claims, *folder);
		cJSON *volume = JSON_OBJECT({ "name", volume_name(pod, folder) });

		if (claim)
			json_add(volume, "persistentVolumeClaim",
				 JSON_OBJECT({ "claimName", json_string(claim) }));
		else
			json_add(volume, "emptyDir",
				 JSON_OBJECT({ "sizeLimit",
					       size_quantity(pod->contract.limits.disk) }));
		json_append(list, volume);
	}
	return json_unless_empty(list);
}

static cJSON *container(const struct pod *pod)
{
	const struct export *export = pod->export;
	cJSON *mounts = cJSON_CreateArray();
	cJSON *security = JSON_OBJECT(
		{ "readOnlyRootFilesystem", json_bool(true) },
		{ "allowPrivilegeEscalation", json_bool(false) },
		{ "capabilities", JSON_OBJECT({ "drop", json_strings(&STRINGS("ALL")) }) });

	vec_each (folder, &pod->folders)
		json_append(mounts, JSON_OBJECT({ "name", volume_name(pod, folder) },
						{ "mountPath", json_string(*folder) }));
	return JSON_OBJECT(
		{ "name", json_string("sandbox") },
		{ "image", json_stringf("%s@%s", export->repository,
					digest_name(&export->image->root.blob.digest).text) },
		{ "args", literal_words(&export->command) }, { "securityContext", security },
		{ "resources", resources(&pod->contract.limits) },
		{ "volumeMounts", json_unless_empty(mounts) });
}

/* The kubelet cannot tell from a name that a user is not root, so it gets the numbers. */
static cJSON *pod_security(const struct pod *pod)
{
	return JSON_OBJECT(
		{ "runAsNonRoot", json_bool(pod->user.uid != 0) },
		{ "runAsUser", json_int(pod->user.uid) }, { "runAsGroup", json_int(pod->user.gid) },
		{ "fsGroup", pod->export->claims.len ? json_int(pod->user.gid) : NULL },
		{ "seccompProfile", JSON_OBJECT({ "type", json_string("RuntimeDefault") }) });
}

/* The user and the contract are those of one platform, so the Pod must run on that one. */
static cJSON *node_selector(const struct pod *pod)
{
	struct str os, architecture;

	str_cut(str_from(pod->export->manifest->platform), '/', &os, &architecture);
	return JSON_OBJECT(
		{ "kubernetes.io/os", json_string(str_dup(pod->arena, os)) },
		{ "kubernetes.io/arch", json_string(str_dup(pod->arena, architecture)) });
}

static cJSON *pod_object(const struct pod *pod)
{
	cJSON *object = kubernetes_object("v1", "Pod", pod->name, NULL);
	uint64_t seconds = MIN(howmany(pod->contract.limits.timeout, 1000), INT32_MAX);
	AUTO_JSON contract = contract_to_json(&pod->contract);

	if (pod->contract.is_declared)
		json_add(json_get(object, "metadata"), "annotations",
			 JSON_OBJECT(
				 { CONTRACT_LABEL,
				   json_stringf("%s\n", json_print(pod->arena, contract).ptr) }));
	json_add(object, "spec",
		 JSON_OBJECT({ "runtimeClassName", json_string(pod->export->runtime_class) },
			     { "restartPolicy", json_string("Never") },
			     { "activeDeadlineSeconds", seconds ? json_int(seconds) : NULL },
			     { "automountServiceAccountToken", json_bool(false) },
			     { "enableServiceLinks", json_bool(false) },
			     { "nodeSelector", node_selector(pod) },
			     { "securityContext", pod_security(pod) },
			     { "containers", JSON_ARRAY(container(pod)) },
			     { "volumes", volumes(pod) }));
	return object;
}

/* Naming both directions and no rule allows nothing. */
static cJSON *network_policy(const char *name)
{
	cJSON *object = kubernetes_object("networking.k8s.io/v1", "NetworkPolicy", name, NULL);

	json_add(object, "spec",
		 JSON_OBJECT(
			 { "podSelector", JSON_OBJECT({ "matchLabels", kubernetes_labels(name) }) },
			 { "policyTypes", json_strings(&STRINGS("Ingress", "Egress")) }));
	return object;
}

static bool add_claim(struct pod *pod, const char *pair, struct error *err)
{
	const struct strings *persistent = &pod->contract.persistent;
	struct str path, claim;

	if (!str_cut(str_from(pair), '=', &path, &claim))
		return fail(err, FAULT_USAGE, "--claim takes PATH=CLAIM, not \"%s\"", pair);
	const char *folder = str_dup(pod->arena, path);

	if (!strings_contain(persistent, folder)) {
		fail(err, FAULT_USAGE, "the contract does not let %s persist", folder);
		return fail_hint(err, "its persistent folders are: %s",
				 persistent->len ? strings_join(pod->arena, persistent, ", ")
						 : "none");
	}
	if (strings_contain(&pod->folders, folder))
		return fail(err, FAULT_USAGE, "--claim names %s twice", folder);
	strings_push(pod->arena, &pod->folders, folder);
	return kubernetes_check_name("a claim", claim.ptr, err);
}

static bool choose_folders(struct pod *pod, struct error *err)
{
	vec_each (pair, &pod->export->claims)
		if (!add_claim(pod, *pair, err))
			return false;
	strings_extend(pod->arena, &pod->folders, &pod->contract.writable);
	strings_sort_unique(&pod->folders);
	return true;
}

static void warn_of_hidden_files(const struct pod *pod)
{
	const struct tree *tree = pod->export->tree;
	struct entries entries = tree_list(pod->arena, tree);

	vec_each (folder, &pod->folders) {
		const struct tree_entry *place = tree_follow(tree, *folder);

		vec_each (entry, &entries) {
			if (!place || streq((*entry)->path, place->path) ||
			    !path_is_within((*entry)->path, place->path))
				continue;
			report(pod->export->reporter, REPORT_WARNING,
			       "the volume at %s hides what the image has there, such as %s",
			       *folder, (*entry)->path);
			break;
		}
	}
}

static const char *const left_to[LIMIT_COUNT] = {
	[LIMIT_PROCESSES] = "the kubelet's podPidsLimit",
	[LIMIT_OPEN_FILES] = "the node's runtime",
	[LIMIT_INODES] = "the node's filesystem",
	[LIMIT_OUTPUT] = "whatever reads its logs",
};

static void warn_if_it_cannot_start(const struct export *export)
{
	const struct image_config *config = &export->manifest->config;

	if (!reference_names_host(export->repository))
		report(export->reporter, REPORT_WARNING,
		       "\"%s\" names no registry; give --name the repository that nodes pull from",
		       export->repository);
	if (!config->entrypoint.len && !config->cmd.len && !export->command.len)
		report(export->reporter, REPORT_WARNING,
		       "the image has no command, so the Pod cannot start; give one after --");
}

bool export_kubernetes(struct arena *arena, const struct export *export, struct sink sink,
		       struct error *err)
{
	const struct image_config *config = &export->manifest->config;
	struct pod pod = { .arena = arena,
			   .export = export,
			   .name = kubernetes_name_from(arena, path_name(export->repository)) };

	if (export->runtime_class &&
	    !kubernetes_check_name("a runtime class", export->runtime_class, err))
		return false;
	if (!contract_of_image(arena, config, &pod.contract, err) ||
	    !accounts_resolve(arena, export->tree, export->store, config->user, &pod.user, err) ||
	    !choose_folders(&pod, err))
		return false;
	export_warn_unenforced(export, &pod.contract, "a Pod", left_to);
	warn_of_hidden_files(&pod);
	warn_if_it_cannot_start(export);
	/* The policy comes first, so that the Pod never runs without it. */
	AUTO_JSON objects = JSON_ARRAY(network_policy(pod.name), pod_object(&pod));
	struct str text = kubernetes_yaml(arena, objects);

	return sink_write(sink, text.ptr, text.len, err);
}
