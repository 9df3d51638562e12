"""The transcriber service, which hears the recordings that the API queues."""
