# Replace this with what `tenuto serve-config --host 0.0.0.0` prints in your workspace.
http_options: {host: 0.0.0.0, port: 8000}
applications:
  - name: tenuto
    route_prefix: /
    import_path: tenuto_services.application:build
    args: {params: "", gpus: 0}
