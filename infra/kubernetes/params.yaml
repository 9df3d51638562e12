# Replace this with your workspace's params.yaml.
name: tenuto
