# One training run. It needs the namespace, settings and policies of the folder above.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenuto

resources: [rayjob.yaml]

images:  # give it a `newName` in your own registry
  - {name: tenuto, newTag: 0.1.0}
