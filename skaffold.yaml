apiVersion: skaffold/v4beta11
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
        # Your own values, with at least settings.kafka.bootstrap: see docs/deploying.md.
        valuesFiles: [site-values.yaml]
        setValueTemplates:
          image.repository: "{{.IMAGE_REPO_grayline}}"
          image.tag: "{{.IMAGE_TAG_grayline}}@{{.IMAGE_DIGEST_grayline}}"
