# Values for Argo CD's own chart, argo-cd. They mount hookorder as helm in
# /usr/local/sbin, which comes before the real Helm on the repo server's PATH.
repoServer:
  # Repair every Application. Without this, an Application asks for it with the
  # Helm parameter hookorder.target=argocd.
  # env:
  #   - {name: HOOKORDER_TARGET, value: argocd}
  volumes:
    - {name: hookorder, emptyDir: {}}
  initContainers:
    - name: hookorder
      image: registry.example/hookorder:0.1.0 # built from the Dockerfile beside this file
      command: [cp, /usr/local/bin/hookorder, /hookorder/helm]
      volumeMounts:
        - {name: hookorder, mountPath: /hookorder}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
  volumeMounts:
    - {name: hookorder, mountPath: /usr/local/sbin/helm, subPath: helm, readOnly: true}
