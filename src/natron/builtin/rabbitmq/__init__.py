"""The RabbitMQ message broker."""
