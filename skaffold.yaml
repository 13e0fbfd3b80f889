# Choose a profile: `skaffold dev`, or `skaffold run --profile production`. See docs/deploying.md.
apiVersion: skaffold/v4beta13
kind: Config
metadata:
  name: grayline
build:
  artifacts:
    - image: grayline
      docker:
        dockerfile: Dockerfile
deploy:
  helm:
    releases:
      - name: grayline
        chartPath: charts/grayline
        valuesFiles: [site-values.yaml]
        setValueTemplates:
          image.repository: "{{.IMAGE_REPO_grayline}}"
          image.tag: "{{.IMAGE_TAG_grayline}}@{{.IMAGE_DIGEST_grayline}}"
profiles:
  # The simulator, on a local cluster that sees the images of the local Docker.
  - name: development
    activation:
      - command: dev
    patches:
      - {op: add, path: /build/local, value: {useBuildkit: true}}
      - {op: replace, path: /deploy/helm/releases/0/valuesFiles, value: [charts/grayline/values-simulator.yaml]}
      # An image that was never pushed has no digest.
      - {op: replace, path: /deploy/helm/releases/0/setValueTemplates/image.tag, value: "{{.IMAGE_TAG_grayline}}"}
  # Your own site-values.yaml, and an image that is pushed and pinned by digest.
  - name: production
    patches:
      - {op: add, path: /build/local, value: {push: true, useBuildkit: true}}
      - {op: add, path: /build/platforms, value: [linux/amd64]}
      - {op: add, path: /deploy/helm/releases/0/wait, value: true}
