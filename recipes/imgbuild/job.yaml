# Builds, signs and pushes a folder of locked recipes in shards. docs/guides/many-images.md says
# what to create first, and what each privilege is for.
apiVersion: batch/v1
kind: Job
metadata:
  name: imgbuild
spec:
  completionMode: Indexed
  completions: 3 # the same as SHARDS
  parallelism: 3
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction is not the shard's fault
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailIndex # a rejection, bad input or a failed step would only happen again
        onExitCodes:
          operator: In
          values: [1, 2, 3, 6]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: build
          image: registry.example.com/team/imgbuild # name it by digest
          workingDir: /recipes
          command:
            - sh
            - -ec
            - |
              # The kernel gives a sandbox its own /proc only if an unmasked one is mounted.
              mount -t proc -o ro,nosuid,nodev,noexec proc /mnt
              exec imgbuild build *.toml --shard "$JOB_COMPLETION_INDEX/$SHARDS" \
                --isolation namespaces --key /secrets/key/build.key \
                --mirrors "docker://$REGISTRY/inputs" \
                --cache-from "$REGISTRY/cache" --cache-to "$REGISTRY/cache" \
                --push "$REGISTRY/images/"
          env:
            - { name: SHARDS, value: "3" }
            - { name: REGISTRY, value: registry.example.com/team }
            - { name: REGISTRY_AUTH_FILE, value: /secrets/login/.dockerconfigjson }
            - { name: IMGBUILD_CACHE, value: /scratch/store }
            - { name: TMPDIR, value: /scratch }
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            limits: { memory: 4Gi } # 2 GiB for each image that is built at once
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SETUID, SETGID, SETFCAP, CHOWN, DAC_OVERRIDE, FOWNER, FSETID]
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
          volumeMounts:
            - { name: recipes, mountPath: /recipes, readOnly: true }
            - { name: key, mountPath: /secrets/key, readOnly: true }
            - { name: login, mountPath: /secrets/login, readOnly: true }
            - { name: scratch, mountPath: /scratch }
      volumes:
        - name: recipes
          persistentVolumeClaim: { claimName: imgbuild-recipes, readOnly: true }
        - name: key
          secret: { secretName: imgbuild-key, defaultMode: 0400 }
        - name: login
          secret: { secretName: imgbuild-login, defaultMode: 0400 }
        - name: scratch
          emptyDir: {}
