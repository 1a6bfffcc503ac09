"""Commands that change the data, the stack file and Pulumi's state together.

Each one holds Paperclip at zero replicas, and keeps a journal on its Deployment. Run again after an
interruption, it reads that journal and goes on.
"""
